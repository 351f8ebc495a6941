import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords

/// Runs Argon2id on one thread of its own, so that passwords cost bounded memory and never stall the loop.
@CoreActor
final class PasswordHasher {
    static let queueLimit = 128
    static let byteLimit = 1024
    static let leastCharacterCount = 8

    private let worker = WorkerThread(name: "tocsin-password")
    private var queued = 0
    private var lastDuration = Duration.milliseconds(25)

    /// Only a new password is held to this. One that is stored goes on working.
    static func check(_ password: String) throws(Problem) {
        guard password.utf8.count <= byteLimit else {
            throw .invalid("password", "A password may have at most \(byteLimit) bytes.")
        }
        guard password.count >= leastCharacterCount else {
            throw .invalid("password", "A password must have at least \(leastCharacterCount) characters.")
        }
    }

    func hash(_ password: String) async throws(Problem) -> String {
        try Self.check(password)
        return try await run { try PasswordHash.make(password) }
    }

    /// Without a hash it takes about as long and says no, so that timing does not tell who has an account.
    func verify(_ password: String, against hash: String?) async throws(Problem) -> Bool {
        guard let hash, password.utf8.count <= Self.byteLimit else {
            await CoreActor.loop.sleep(for: lastDuration)
            return false
        }
        return try await run { PasswordHash.verify(password, against: hash) }
    }

    private func run<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws(Problem) -> Value {
        guard queued < Self.queueLimit else { throw .overloaded }
        queued += 1
        let start = SystemClock.monotonic
        defer {
            queued -= 1
            lastDuration = SystemClock.monotonic - start
        }
        guard let value = try? await worker.run(work) else { throw .overloaded }
        return value
    }
}
