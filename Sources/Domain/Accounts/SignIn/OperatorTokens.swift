import TocsinCrypto
import TocsinEventLoop
import TocsinLog
import TocsinRecords

/// The operator's tokens. Each node has one of its own, which it shares so that it works on every node.
@CoreActor
package final class OperatorTokens {
    /// The node knows its cluster, and has told it of its token.
    package private(set) var isShared = false

    private let records: Records
    private let logger: Logger
    private let ownHash: [UInt8]

    package init(records: Records, ownToken: String, logger: Logger) {
        self.records = records
        self.logger = logger
        ownHash = SHA256.hash(Array(ownToken.utf8))
    }

    package func start() {
        records.whenReady {
            CoreActor.spawn {
                await self.share()
                self.isShared = true
            }
        }
    }

    /// A member's token ends when the member is removed, or starts with another.
    func contains(hash: [UInt8]) -> Bool {
        let others = records.members.filter { $0 != records.nodeName }
        let hashes = others.compactMap { records[Kinds.operatorToken.key($0)]?.value } + [ownHash]
        return hashes.contains { constantTimeEqual($0, hash) }
    }

    private func share() async {
        let key = Kinds.operatorToken.key(records.nodeName)
        guard records[key]?.value != ownHash else { return }
        do {
            try await records.write([key.write(ownHash, at: records.nextStamp())], by: .system)
        } catch {
            logger.warning("This node's operator token works only here until it restarts", ["cause": error])
        }
    }
}
