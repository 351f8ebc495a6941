/// Promise 8: an answered page stays quiet until something gets worse.
///
/// It holds under any fault, for the answers that had reached every node before.
struct QuietChecker {
    /// Nodes' times differ by a little, so the edges of a silence or a snooze are not judged.
    private static let margin = Duration.milliseconds(500)

    let ledger: Ledger

    /// Returns how many pushes came after somebody's answer, and so needed a reason.
    func check() throws(BrokenPromise) -> Int {
        var count = 0
        for push in ledger.pushes {
            guard let topic = ledger.topics.first(where: { $0.id == push.topicID }),
                let key = topic.keys.first(where: { $0.key == push.key })
            else { continue }
            let place = "n\(push.machine) pushed \"\(push.body)\" to \(push.user) at \(push.at.inSeconds)"
            if topic.silences(of: key).contains(where: { breaks($0, push, of: key) }) {
                throw BrokenPromise(.quiet, "\(place), during a silence")
            }
            guard let notice = key.firings.first(where: { $0.body == push.body }), isPage(push, of: notice, key: key)
            else { continue }
            if key.possibleAnswers.contains(where: { $0.request.startedAt < push.at }) { count += 1 }
            if isAnswered(key, in: topic, at: push.at) {
                throw BrokenPromise(.quiet, "\(place), though every firing of its key had been answered")
            }
        }
        return count
    }

    func isAnswered(_ key: KeyRecord, in topic: TopicRecord, at time: Duration) -> Bool {
        key.firings.allSatisfy { $0.startedAt > time || isAnswered($0, of: key, in: topic, at: time) }
    }

    /// A message's own push is owed even when a fault has made it late, unless the answer came before the message.
    private func isPage(_ push: PushRecord, of notice: Notice, key: KeyRecord) -> Bool {
        push.isRepeat
            || key.possibleAnswers.contains { answer in
                isReminder(notice, of: answer, key: key, at: push.at)
                    && ledger.isKnown(answer.request, at: notice.startedAt)
            }
    }

    /// A message from before the silence is still owed by promise 3 if a fault has made it late, and must not page.
    private func breaks(_ silence: SilenceRecord, _ push: PushRecord, of key: KeyRecord) -> Bool {
        guard isInForce(silence, at: push.at) else { return false }
        guard !push.isRepeat, let notice = key.notices.first(where: { $0.body == push.body }) else { return true }
        return isInForce(silence, at: notice.startedAt) || (notice.priority != nil && push.isAudible)
    }

    private func isInForce(_ silence: SilenceRecord, at time: Duration) -> Bool {
        silence.request.hasSucceeded && ledger.isKnown(silence.request, at: time) && ledger.wasTimeRight(until: time)
            && silence.period.contains(time - Self.margin) && silence.period.contains(time + Self.margin)
            && silence.endings.allSatisfy { $0.startedAt > time + Self.margin }
    }

    private func isAnswered(_ firing: Notice, of key: KeyRecord, in topic: TopicRecord, at time: Duration) -> Bool {
        let isResolved = key.resolutions.contains { ledger.isKnown($0, at: time) && hasSeen($0, firing) }
        return isResolved
            || key.possibleAnswers.contains { answer in
                guard answer.inEffectSince != nil, ledger.isKnown(answer.request, at: time),
                    !mayHaveLapsed(answer, of: key, in: topic, at: time)
                else { return false }
                return firing === answer.seen || hasSeen(answer.seen, firing)
                    || isReminder(firing, of: answer, key: key, at: time)
            }
    }

    private func hasSeen(_ later: Notice, _ earlier: Notice) -> Bool {
        later.tries.allSatisfy { ledger.isKnown(earlier, at: $0.startedAt) } && ledger.precedes(earlier, later)
    }

    /// The firing follows the one that was answered, in the same incident, and nothing has got worse since.
    private func isReminder(_ firing: Notice, of answer: Answer, key: KeyRecord, at time: Duration) -> Bool {
        let seen = answer.seen
        guard answer.kind != .resolution, answer.inEffectSince != nil, hasSeen(firing, seen) else { return false }
        let others = key.notices.filter { $0.startedAt <= time && !hasSeen(seen, $0) }
        let mayBeResolved = key.possibleAnswers.contains { other in
            other.kind == .resolution && other.request.startedAt <= time
                && !seen.tries.allSatisfy { ledger.isKnown(other.request, at: $0.startedAt) }
        }
        return !mayBeResolved && others.allSatisfy { $0.priority == seen.priority }
    }

    /// A later answer takes an earlier one's place, and may be shorter.
    private func mayHaveLapsed(_ answer: Answer, of key: KeyRecord, in topic: TopicRecord, at time: Duration) -> Bool {
        guard answer.kind != .resolution else { return false }
        return key.possibleAnswers.contains { other in
            guard other.request.startedAt <= time, let lifetime = topic.lifetime(of: other),
                !ledger.isKnown(other.request, at: answer.request.startedAt)
            else { return false }
            return !ledger.wasTimeRight(until: time)
                || (other.inEffectSince ?? other.request.startedAt) + lifetime - Self.margin <= time
        }
    }
}
