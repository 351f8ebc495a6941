import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Read marks and acknowledgements. Each expires with its message, and its value is its JSON.
@CoreActor
package struct Marks {
    let records: Records
    let history: History

    package func markRead(_ messageID: String, in topic: TopicState, by user: UserID, copies: CopyCount)
        async throws(Problem) -> ReadMark
    {
        let message = try await history.message(messageID, in: topic)
        let mark = ReadMark(topicId: topic.id.description, messageId: message.id)
        let key = RecordKey(.readMark, topic.id.scope, "\(message.id).\(user)")
        try await write(JSON.encode(mark), as: key, about: message, after: nil, copies: copies)
        return mark
    }

    /// A later acknowledgement of the same message leaves the first one's person and time.
    package func acknowledge(_ messageID: String, in topic: TopicState, by user: User, copies: CopyCount)
        async throws(Problem) -> Acknowledgement
    {
        let message = try await history.message(messageID, in: topic)
        let key = RecordKey(.acknowledgement, topic.id.scope, message.id)
        let earlier = try await records.call(LookupCall([key], in: key.scope.shard)).first
        let acknowledgement =
            earlier.flatMap { try? JSON.decode(Acknowledgement.self, from: $0.value) }
            ?? Acknowledgement(
                topicId: topic.id.description, messageId: message.id, userId: user.id, userName: user.name,
                at: Timestamp(milliseconds: records.node.time))
        try await write(JSON.encode(acknowledgement), as: key, about: message, after: earlier, copies: copies)
        return acknowledgement
    }

    /// The message that a read mark is for, if the mark is this user's.
    static func messageID(ofReadMark key: RecordKey, by user: UserID) -> String? {
        let parts = key.name.split(separator: ".")
        return parts.count == 2 && parts[1] == user.description ? String(parts[0]) : nil
    }

    private func write(
        _ value: [UInt8], as key: RecordKey, about message: StoredMessage, after earlier: Record?, copies: CopyCount
    ) async throws(Problem) {
        let stamp = records.node.nextStamp(above: earlier?.stamp)
        let draft = Draft(key: key, stamp: stamp, expiry: message.record.expiry, value: value)
        try await records.write([draft], to: key.scope.shard, copies: copies)
    }
}
