import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinText
import TocsinZlib

/// Takes batches of line protocol, and stores their summaries.
///
/// Parsing has a thread of its own, and the limits here keep a flood of metrics from crowding out alerts.
@CoreActor
package final class Intake {
    /// The memory of the batches that are being parsed or stored, by `MetricBatch.cost`. One that costs more runs alone.
    static let workingByteLimit = 64 << 20
    /// The bytes of one user's text that may be in line for that memory. A batch counts for half of this at most.
    static let userByteLimit = 2 << 20
    /// Requests that may wait for a turn.
    static let waitingLimit = 512
    /// The bytes of all the bodies that wait or are worked on. One user's may take half.
    static let heldByteLimit = 64 << 20
    /// The writes that are with the store have about this many bytes together, so that a publish never waits long.
    static let writeByteLimit = 1 << 20
    static let writeRecordLimit = 1000

    /// Field values, since the node started.
    private(set) var acceptedCount = 0
    private(set) var refusedCount = 0

    private let records: Records
    private let registry: SeriesRegistry

    private let forwarder: Forwarder?
    private let rates: PublishRates
    private let worker = WorkerThread(name: "tocsin-metrics")
    private let userTurns = UserSemaphores(capacity: userByteLimit, waitingLimit: waitingLimit)
    private let memory = AsyncSemaphore(capacity: workingByteLimit, waitingLimit: waitingLimit)
    private let writing = AsyncSemaphore(capacity: writeByteLimit, waitingLimit: .max)
    private var heldByteCount = 0
    private var heldByteCounts: [UserID: Int] = [:]

    package init(
        records: Records, registry: SeriesRegistry, forwarder: Forwarder?, rates: PublishRates
    ) {
        self.rates = rates
        self.records = records
        self.registry = registry

        self.forwarder = forwarder
    }

    /// Stores the good lines, and then throws if there were others.
    ///
    /// - Parameter repeatKey: Makes points without a timestamp count once too, if the batch comes again within their minute.
    package func write(
        _ body: [UInt8], isGzipped: Bool, charset: String?, precision: Precision, from caller: Caller,
        repeatKey: String?, copies: CopyCount
    ) async throws(Problem) {
        try caller.require(.writeMetrics)
        try rates.count(caller)

        let user = caller.metricsOwner ?? caller.user
        guard heldByteCount + body.count <= Self.heldByteLimit,
            heldByteCounts[user, default: 0] + body.count <= Self.heldByteLimit / 2
        else { throw .overloaded }
        hold(byteCount: body.count, of: user)
        defer { hold(byteCount: -body.count, of: user) }

        // The text is made twice rather than kept, so that a batch which waits holds only its body.
        let text: @Sendable () throws -> [UInt8] = {
            try Self.text(of: isGzipped ? try Self.inflate(body) : body, charset: charset)
        }
        let weight = min(body.count * (isGzipped ? Gzip.greatestRatio : 1), Self.userByteLimit / 2)
        try await userTurns.run(for: user, weight: weight) { () throws(Problem) in
            let cost = try await worker.answer { MetricBatch.cost(of: try text()) }
            try await memory.run(weight: cost) { () throws(Problem) in
                let now = records.time
                let batch = try await worker.answer { MetricBatch(try text(), precision: precision, at: now) }
                try await store(batch, for: user, repeatKey: repeatKey.map { Array($0.utf8) }, copies: copies)
            }
        }
    }

    private func hold(byteCount: Int, of user: UserID) {
        heldByteCount += byteCount
        let count = heldByteCounts[user, default: 0] + byteCount
        heldByteCounts[user] = count == 0 ? nil : count
    }

    private func store(_ batch: MetricBatch, for user: UserID, repeatKey: [UInt8]?, copies: CopyCount)
        async throws(Problem)
    {
        let admission = try await registry.admit(batch.series, of: user)
        let admitted = admission.isAdmitted
        let isForwarded = forwarder != nil
        let (writes, lines) = try await worker.answer {
            (
                batch.writes(for: user, admitted: admitted, repeatKey: repeatKey),
                isForwarded ? batch.lines(admitted: admitted, of: user.description) : []
            )
        }
        try await write(admission.writes + writes, by: user, copies: copies)
        registry.recorded(admission, of: user)
        await forwarder?.add(lines, from: user)
        var refusals = batch.refusals
        for (series, isAdmitted) in zip(batch.series, admitted) {
            if isAdmitted {
                acceptedCount += series.valueCount
            } else {
                refusals.add(
                    count: series.valueCount, lineStart: series.firstLineStart, reason: MetricBatch.tooManySeries)
            }
        }
        refusedCount += refusals.count
        guard let (lineStart, reason) = refusals.first else { return }
        let account = try await worker.answer { batch.account(ofLineAt: lineStart, reason: reason) }
        throw .invalid(
            "points", "\(writes.isEmpty ? "nothing written" : "partial write"): \(account). dropped=\(refusals.count)")
    }

    private func write(_ writes: [RecordWrite], by user: UserID, copies: CopyCount) async throws(Problem) {
        var rest = writes[...]
        while !rest.isEmpty {
            var room = Self.writeByteLimit
            let part = rest.prefix(Self.writeRecordLimit).prefix { write in
                defer { room -= write.valueByteCount }
                return room > 0
            }
            let weight = max(Self.writeByteLimit - room, part.count * (Self.writeByteLimit / Self.writeRecordLimit))
            try await writing.run(weight: weight) { () throws(Problem) in
                try await records.write(Array(part), by: .user(user), copies: copies)
            }
            rest = rest.dropFirst(part.count)
        }
    }

    /// A line that is not UTF-8 is refused by the parser. Damage in another charset cannot be traced to its line.
    private nonisolated static func text(of body: [UInt8], charset: String?) throws(Problem) -> [UInt8] {
        let text = DecodedText(body, charset: charset)
        if let fault = text.fault, case .invalid(let name) = fault, name != "UTF-8" {
            throw .invalid("body", fault.description)
        }
        guard text.utf8.count <= MetricLimits.batchBytes else {
            throw Problem(
                status: 413, code: "body_too_large",
                detail: "The body has over \(MetricLimits.batchBytes) bytes as UTF-8. Send smaller batches.")
        }
        return text.utf8
    }

    private nonisolated static func inflate(_ body: [UInt8]) throws(Problem) -> [UInt8] {
        do {
            return body.isEmpty ? [] : try Gzip.inflate(body, byteLimit: MetricLimits.batchBytes)
        } catch .damaged {
            throw .invalid("body", "The body is labelled as gzip, and is not, or has been cut short.")
        } catch {
            throw Problem(
                status: 413, code: "body_too_large",
                detail: "The body inflates to over \(MetricLimits.batchBytes) bytes. Send smaller batches.")
        }
    }
}
