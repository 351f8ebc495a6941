import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Makes tickets, each of which lets whoever holds it acknowledge one message in one user's name.
package struct AcknowledgementTickets: Hashable, Sendable {
    fileprivate static let purpose = "acknowledge"

    fileprivate let user: UserID
    fileprivate let key: [UInt8]

    /// It is safe as a segment of a path.
    package func ticket(for messageID: String, in topic: TopicID) -> String {
        let claim = "\(user).\(topic).\(messageID)"
        return claim + "." + Base64.encodeURL(Array(HMAC.sha256(Array(claim.utf8), key: key).prefix(18)))
    }
}

extension Caller {
    /// For asking what a user may read, when no credential has been shown.
    init(reader user: UserID) { self.init(user: user, credential: .password(.zero), scope: .read, topics: nil) }
}

extension Messaging {
    package func acknowledgementTickets(for caller: Caller) async throws(Problem) -> AcknowledgementTickets {
        AcknowledgementTickets(
            user: caller.user,
            key: try await keys.current(for: AcknowledgementTickets.purpose) { SecureRandom.bytes(32) })
    }

    /// A ticket works on any node, for as long as its user is enabled and may read the topic.
    package func acknowledge(ticket: String, copies: CopyCount) async throws(Problem) -> Acknowledgement {
        let parts = ticket.split(separator: ".").map(String.init)
        guard parts.count == 4, let user = UserID(parts[0]), let topicID = TopicID(parts[1]),
            keys.all(for: AcknowledgementTickets.purpose).contains(where: { key in
                let genuine = AcknowledgementTickets(user: user, key: key).ticket(for: parts[2], in: topicID)
                return constantTimeEqual(Array(genuine.utf8), Array(ticket.utf8))
            }), users.isEnabled(user), let person = users[user]
        else { throw .forbidden("This link is not valid, or its user has been disabled. Acknowledge in another way.") }
        let topic = try await topics.find(parts[1], for: Caller(reader: user))
        return try await marks.acknowledge(parts[2], in: topic, by: person, copies: copies)
    }
}
