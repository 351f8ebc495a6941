import TocsinDispatch
import TocsinModel
import TocsinReplication

// What a topic's settings make of a sender's draft.
extension TopicState {
    static let defaultPagingSeconds = 3 * 3600

    func message(_ draft: MessageDraft, id: String, at time: UnixMilliseconds) -> Message {
        var message = Message(
            id: id, topicId: self.id.description, type: draft.type, title: draft.title, body: draft.body,
            createdAt: Timestamp(milliseconds: time),
            expiresAt: retentionSeconds == 0 ? nil : Timestamp(milliseconds: time + Int64(retentionSeconds) * 1000),
            priority: draft.priority, tags: draft.tags, url: draft.url, key: draft.key, state: draft.state,
            repeatSeconds: draft.state == .resolved ? nil : draft.repeatSeconds ?? rule(for: draft)?.repeatSeconds)
        (message.icon, message.markdown) = (draft.icon, draft.markdown)
        (message.attachment, message.actions) = (draft.attachment, draft.actions)
        return message
    }

    /// The message's record, and then those that start or end its incident's paging. They are written together.
    package func drafts(for draft: MessageDraft, id: String, stamp: Stamp) -> [Draft] {
        let (message, scope) = (message(draft, id: id, at: stamp.time), self.id.scope)
        var drafts = [
            Draft(
                key: RecordKey(.message, scope, id), stamp: stamp, expiry: message.expiresAt?.milliseconds,
                value: StoredMessage.value(of: message))
        ]
        if let interval = message.repeatSeconds {
            let seconds =
                draft.repeatForSeconds ?? rule(for: draft)?.repeatForSeconds ?? max(Self.defaultPagingSeconds, interval)
            let value = PageValue(
                incident: Timetable.Incident(topic: scope, key: draft.key, messageID: id).name,
                intervalSeconds: Int64(interval))
            // The extra second lets a repeat that falls due at the very end still be made.
            let until = stamp.time + Int64(seconds + 1) * 1000
            drafts.append(Draft(key: RecordKey(.page, scope, id), stamp: stamp, expiry: until, value: value.wireBytes))
        } else if draft.state == .resolved, draft.key != nil {
            drafts.append(Timetable.Incident(topic: scope, key: draft.key, messageID: id).ending(at: stamp))
        }
        if let escalation, draft.priority >= escalation.priority, draft.state != .resolved {
            let value = AlarmValue(
                incident: Timetable.Incident(topic: scope, key: draft.key, messageID: id).name,
                delays: escalation.steps.map(\.afterSeconds))
            let until = stamp.time + Escalations.lifetime.milliseconds
            drafts.append(Draft(key: RecordKey(.alarm, scope, id), stamp: stamp, expiry: until, value: value.wireBytes))
        }
        return drafts
    }

    private func rule(for draft: MessageDraft) -> PagingRule? {
        paging.flatMap { draft.priority >= $0.priority ? $0 : nil }
    }
}
