import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinSettings
import TocsinTopics

/// Wakes ntfy's iOS app, which only ntfy's own server can push to. That server is told a hash of the topic's URL and an
/// id, and the app fetches the message from here.
///
/// The node that wrote a message sends its wake-up, once, whichever route or timer the message came from.
@CoreActor
package final class NtfyRelay {
    /// Beyond it, the oldest wake-up is dropped.
    static let queueLimit = 1000
    static let senderLimit = 4
    static let timeout = Duration.seconds(10)

    private let records: Records
    private let typedNames: TypedNames
    private let client: HTTPClient
    private let logger: Logger
    private let upstreamToken: String?
    private let upstreamURL: String
    private let publicURL: String
    private var queue: ArraySlice<(topic: TopicID, id: String)> = []
    private var senderCount = 0
    private var complaints = RepeatFilter()

    /// Nil unless the operator has named an upstream server.
    package init?(
        settings: ServerSettings, records: Records, typedNames: TypedNames, client: HTTPClient, logger: Logger
    ) {
        guard let upstreamURL = settings.ntfy.upstreamURL, let publicURL = settings.publicURL else { return nil }
        self.upstreamURL = upstreamURL
        self.publicURL = publicURL
        upstreamToken = settings.ntfy.upstreamToken
        self.records = records
        self.typedNames = typedNames
        self.client = client
        self.logger = logger
    }

    package func start() {
        records.observe(Kinds.message) { if $0.isOwn, $0.isFirst { self.wake(about: $0.name, in: $0.owner) } }
        records.observe(Kinds.page) { commit in
            guard commit.isOwn, commit.isFirst else { return }
            self.wake(about: NtfyEventID.repeating(commit.entry.order.messageID, as: commit.name), in: commit.owner)
        }
    }

    private func wake(about id: String, in topic: TopicID) {
        if queue.count >= Self.queueLimit {
            queue.removeFirst()
            complain("too many are waiting")
        }
        queue.append((topic, id))
        guard senderCount < Self.senderLimit else { return }
        senderCount += 1
        Task {
            while let next = queue.popFirst() { await send(next.id, in: next.topic) }
            senderCount -= 1
        }
    }

    private func send(_ id: String, in topic: TopicID) async {
        let credential = upstreamToken.map { [("Authorization", "Bearer " + $0)] } ?? []
        do {
            for name in try await typedNames.all(of: topic) {
                let hash = Hex.encode(SHA256.hash(Array("\(publicURL)/\(name)".utf8)))
                let reply = try await client.send(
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
        logger.warning("A wake-up for ntfy's iOS app was not delivered", ["cause": cause])
    }
}
