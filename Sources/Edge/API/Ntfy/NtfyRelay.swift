import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinMessaging
import TocsinModel
import TocsinReplication
import TocsinSettings

/// Wakes ntfy's iOS app, which only ntfy's own server can push to. That server is told a hash of the topic's URL and an
/// id, and the app fetches the message from here.
///
/// The node that wrote a message sends its wake-up, once, whichever route or timer the message came from.
@CoreActor
final class NtfyRelay {
    /// Beyond it, the oldest wake-up is dropped.
    static let queueLimit = 1000
    static let senderLimit = 4
    static let timeout = Duration.seconds(10)

    private let services: Services
    private let spellings: Spellings
    private let upstreamURL: String
    private let publicURL: String
    private var queue: ArraySlice<(topic: TopicID, id: String)> = []
    private var senderCount = 0
    private var complaints = RepeatFilter()

    /// Nil unless the operator has named an upstream server.
    init?(_ services: Services) {
        guard let upstreamURL = services.settings.ntfy.upstreamURL, let publicURL = services.settings.publicURL else {
            return nil
        }
        (self.services, self.upstreamURL, self.publicURL) = (services, upstreamURL, publicURL)
        spellings = Spellings(node: services.node, topics: services.messaging.topics)
    }

    func start() {
        services.node.observe { if case .recordsCommitted(let batch) = $0, !batch.isRepair { self.committed(batch) } }
    }

    private func committed(_ batch: CommittedBatch) {
        let origin = services.node.replica.ownOrigin(in: batch.partition)
        for stored in batch.records where stored.record.dot.origin == origin && stored.rivals.isEmpty {
            let message = StoredMessage(stored.record)
            guard stored.record.key.kind == .message || message.isRepeat else { continue }
            if queue.count >= Self.queueLimit {
                queue.removeFirst()
                complain("too many are waiting")
            }
            let id = message.isRepeat ? NtfyEventID.repeating(message.messageID, as: message.id) : message.id
            queue.append((message.topic, id))
            guard senderCount < Self.senderLimit else { continue }
            senderCount += 1
            Task {
                while let next = queue.popFirst() { await send(next.id, in: next.topic) }
                senderCount -= 1
            }
        }
    }

    private func send(_ id: String, in topic: TopicID) async {
        let credential = services.settings.ntfy.upstreamToken.map { [("Authorization", "Bearer " + $0)] } ?? []
        do {
            for name in try await spellings.all(of: topic) {
                let hash = Hex.encode(SHA256.hash(Array("\(publicURL)/\(name)".utf8)))
                let reply = try await services.client.send(
                    OutgoingRequest(
                        method: "POST", url: "\(upstreamURL)/\(hash)", headers: [("X-Poll-ID", id)] + credential,
                        timeout: Self.timeout, responseByteLimit: 1024))
                if !(200..<300).contains(reply.status) { complain("the upstream server answered \(reply.status)") }
            }
        } catch {
            complain("\(error)")
        }
    }

    private func complain(_ cause: String) {
        guard complaints.admits(cause) else { return }
        services.logger.warning("A wake-up for ntfy's iOS app was not delivered", ["cause": cause])
    }
}
