import TocsinDispatch
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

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
        message.icon = draft.icon
        message.markdown = draft.markdown
        message.attachment = draft.attachment
        message.actions = draft.actions
        return message
    }

    /// The message's record, and then those that start or end its incident's paging. They are written together.
    func writes(for draft: MessageDraft, id: String, stamp: Stamp) -> [RecordWrite] {
        let message = message(draft, id: id, at: stamp.time)
        var writes = [
            Kinds.message.key(self.id, id).write(
                MessageValue(message), at: stamp, expiry: message.expiresAt?.milliseconds)
        ]
        var incident: Timetable.Incident { Timetable.Incident(topic: self.id, key: draft.key, messageID: id) }
        if let interval = message.repeatSeconds {
            let seconds =
                draft.repeatForSeconds ?? rule(for: draft)?.repeatForSeconds ?? max(Self.defaultPagingSeconds, interval)
            let value = PageValue(incident: incident.name, intervalSeconds: Int64(interval))
            // The extra second lets a repeat that falls due at the very end still be made.
            writes.append(
                Kinds.page.key(self.id, id).write(value, at: stamp, expiry: stamp.time + Int64(seconds + 1) * 1000))
        } else if draft.state == .resolved, draft.key != nil {
            writes.append(incident.ending(at: stamp))
        }
        if let escalation, draft.priority >= escalation.priority, draft.state != .resolved {
            let value = AlarmValue(incident: incident.name, delays: escalation.steps.map(\.afterSeconds))
            writes.append(
                Kinds.alarm.key(self.id, id).write(
                    value, at: stamp, expiry: stamp.time + Escalations.lifetime.milliseconds))
        }
        return writes
    }

    private func rule(for draft: MessageDraft) -> PagingRule? {
        paging.flatMap { draft.priority >= $0.priority ? $0 : nil }
    }
}
