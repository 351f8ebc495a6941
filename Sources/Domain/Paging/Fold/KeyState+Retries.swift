import TocsinRecords
import TocsinReplication

// A monitor's retry can arrive after its next notice. Pushing it would put old text in the place of new.
extension KeyState {
    static let earlierNoticeLimit = 8
    /// Alertmanager stops trying a notice when its group's next one is due, by default after five minutes.
    static let overtakenRetryPeriod: Int64 = 300_000

    /// Call it before a message becomes the last one.
    mutating func rememberLastNotice(before facts: MessageFacts, at time: UnixMilliseconds) {
        earlierNotices.removeAll { abs(time - $0.takenAt) >= Self.overtakenRetryPeriod }
        guard facts.group != nil, !lastDigest.isEmpty, abs(time - lastMessageAt) < Self.overtakenRetryPeriod else {
            return
        }
        var notice = EarlierNotice()
        notice.digest = lastDigest
        notice.messageID = lastMessageID
        notice.takenAt = lastMessageAt
        earlierNotices = (earlierNotices + [notice]).suffix(Self.earlierNoticeLimit)
    }

    /// The id of the earlier message that a notice repeats. Nil if there is none, or if the notice is news again.
    func messageID(ofOvertaken digest: String, listing group: AlertGroup?, at time: UnixMilliseconds) -> String? {
        guard let notice = earlierNotices.last(where: { $0.digest == digest }), let group,
            abs(time - notice.takenAt) < Self.overtakenRetryPeriod, knowsAll(of: group)
        else { return nil }
        return notice.messageID
    }

    /// An alert that does not say when it began may be firing for the second time, so it is never known.
    private func knowsAll(of group: AlertGroup) -> Bool {
        func byFingerprint(_ alerts: [GroupAlert]) -> [UInt64: GroupAlert] {
            Dictionary(alerts.map { ($0.fingerprint, $0) }) { _, later in later }
        }
        let firing = byFingerprint(openIncident?.alerts ?? [])
        let ended = byFingerprint(endedAlerts)
        func hasEnded(_ alert: GroupAlert) -> Bool {
            alert.startedAt != 0 && alert.startedAt <= ended[alert.fingerprint]?.startedAt ?? 0
        }
        func isFiring(_ alert: GroupAlert) -> Bool {
            guard let known = firing[alert.fingerprint] else { return false }
            return alert.startedAt != 0 && alert.startedAt == known.startedAt && alert.priority == known.priority
        }
        return group.unlistedCount <= openIncident?.unlistedCount ?? 0 && group.resolved.allSatisfy(hasEnded)
            && group.firing.allSatisfy { isFiring($0) || hasEnded($0) }
    }
}
