import TocsinAccounts
import TocsinCrypto
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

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

/// Takes people's word that they have seen a page.
@CoreActor
package struct Acknowledgements {
    private let records: Records
    private let users: Users
    private let history: History
    private let keys: ClusterKeys

    package init(records: Records, users: Users, history: History, keys: ClusterKeys) {
        self.records = records
        self.users = users
        self.history = history
        self.keys = keys
    }

    package func tickets(for caller: Caller) async throws(Problem) -> AcknowledgementTickets {
        try caller.require(.read)
        return AcknowledgementTickets(
            user: caller.user, key: try await keys.current(for: AcknowledgementTickets.purpose))
    }

    /// A ticket works on any node, for as long as its user is enabled and may read the topic.
    package func acknowledge(ticket: String, copies: CopyCount) async throws(Problem) -> Acknowledgement {
        let parts = ticket.split(separator: ".").map(String.init)
        guard parts.count == 4, let user = UserID(parts[0]), let topic = TopicID(parts[1]), users.isEnabled(user),
            keys.all(for: AcknowledgementTickets.purpose).contains(where: { key in
                let genuine = AcknowledgementTickets(user: user, key: key).ticket(for: parts[2], in: topic)
                return constantTimeEqual(Array(genuine.utf8), Array(ticket.utf8))
            })
        else { throw .forbidden("This link is not valid, or its user has been disabled. Acknowledge in another way.") }
        return try await acknowledge(parts[2], in: parts[1], by: Caller(actingFor: user, scope: .read), copies: copies)
    }

    /// It ends the paging of the message's whole incident. A later acknowledgement of the same message leaves the
    /// first one's person and time.
    ///
    /// `upToMessage` spares the pages after this message, which somebody who answered offline cannot have seen.
    package func acknowledge(
        _ messageID: String, in reference: String, by caller: Caller, upToMessage: Bool = false, copies: CopyCount
    ) async throws(Problem) -> Acknowledgement {
        let message = try await history.message(messageID, in: reference, for: caller).message
        let user = try users.find(caller.user.description).user
        let key = Kinds.acknowledgement.key(message.topic, message.id)
        let earlier = try await records.read(key)
        let acknowledgement =
            earlier?.value
            ?? Acknowledgement(
                topicId: message.topic.description, messageId: message.id, userId: user.id, userName: user.name,
                at: Timestamp(milliseconds: records.time), upToMessage: upToMessage ? true : nil)
        let stamp = records.nextStamp(above: max(message.stamp, earlier?.stamp ?? .zero))
        // Acknowledging again must not silence a later page of the same incident, which nobody has seen.
        let ending = Timetable.Incident(of: message).ending(at: earlier == nil && !upToMessage ? stamp : message.stamp)
        try await records.write(
            [key.write(acknowledgement, at: stamp, expiry: message.expiry), ending], by: caller.author, copies: copies)
        return acknowledgement
    }
}
