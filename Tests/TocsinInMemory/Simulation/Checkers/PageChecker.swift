/// Promise 7: a page ends only by an answer to that page.
///
/// While the cluster is sound, a firing that nothing can have answered must reach each of its people in every interval.
struct PageChecker {
    /// One interval, and what timers and takeovers may add to it.
    static let window = TopicRecord.repeatInterval + .seconds(2)

    let ledger: Ledger

    /// Returns how many times somebody was owed a page.
    func check() throws(BrokenPromise) -> Int {
        for topic in ledger.topics { try checkRefusals(in: topic) }
        var count = 0
        for calm in ledger.calms {
            var start = calm.lowerBound
            while start + Self.window <= calm.upperBound {
                let period = start...(start + Self.window)
                start += .seconds(2)
                guard !ledger.pushDelays.contains(where: { $0.overlaps(period) }) else { continue }
                for topic in ledger.topics {
                    for key in topic.keys { count += try check(key, in: topic, during: period) }
                }
            }
        }
        return count
    }

    /// The firing that must page at that time, if there is one, and the time since which it must have done so.
    func unanswered(_ key: KeyRecord, in topic: TopicRecord, during period: ClosedRange<Duration>)
        -> (firing: Notice, since: Duration)?
    {
        for firing in key.firings where firing.priority ?? 0 >= TopicRecord.pagingPriority {
            guard ledger.isKnown(firing, at: period.lowerBound),
                let since = endOfAnswers(to: firing, of: key, in: topic, until: period.upperBound),
                since <= period.lowerBound
            else { continue }
            return (firing, since)
        }
        return nil
    }

    private func check(_ key: KeyRecord, in topic: TopicRecord, during period: ClosedRange<Duration>)
        throws(BrokenPromise) -> Int
    {
        guard let (firing, since) = unanswered(key, in: topic, during: period) else { return 0 }
        let people = ([topic.owner] + topic.memberships.keys.sorted()).filter { user in
            guard ledger.isSurely(true, ledger.devices[user], during: period),
                ledger.isSurelyMember(user, of: topic, during: period)
            else { return false }
            guard let delay = topic.stepDelays[user] else { return true }
            // A step passes over whoever is no member at its time.
            let hasLeft = topic.memberships[user]?.changes.contains { !$0.isOn } ?? false
            return !hasLeft && since + delay <= period.lowerBound
        }
        for user in people {
            let wasPaged = ledger.pushes.contains {
                $0.user == user && period.contains($0.at) && ($0.key == key.key || $0.sumsUp(" \(key.key) "))
            }
            guard !wasPaged else { continue }
            throw BrokenPromise(
                .page,
                "nothing answered \"\(firing.body)\", yet \(user) was not paged from \(period.lowerBound.inSeconds) "
                    + "to \(period.upperBound.inSeconds)")
        }
        return people.count
    }

    /// A member's answer is kept, or refused as unavailable so that it is sent again. It is never turned away for good.
    private func checkRefusals(in topic: TopicRecord) throws(BrokenPromise) {
        for answer in topic.keys.flatMap(\.answers) where answer.wasRefused {
            let period = answer.request.startedAt...(answer.request.endedAt ?? answer.request.startedAt)
            guard ledger.isSurelyMember(answer.user, of: topic, during: period) else { continue }
            throw BrokenPromise(.page, "\(answer.user)'s answer to \"\(answer.seen.body)\" got a 404")
        }
    }

    /// The time after which nothing that began by `limit` can hold the firing back. Nil if something may for ever.
    private func endOfAnswers(to firing: Notice, of key: KeyRecord, in topic: TopicRecord, until limit: Duration)
        -> Duration?
    {
        // Word that it is over or less urgent takes the firing's place.
        for notice in key.notices where notice.startedAt <= limit && notice.priority ?? 0 < firing.priority ?? 0 {
            guard ledger.precedes(notice, firing) else { return nil }
        }
        var end = firing.tries.first(where: \.hasSucceeded)?.endedAt ?? limit
        for answer in key.possibleAnswers where answer.request.startedAt <= limit && mayCover(answer, firing, of: key) {
            guard let length = topic.lifetime(of: answer), let answeredAt = answer.request.endedAt,
                ledger.wasTimeRight(until: answeredAt)
            else { return nil }
            // A request that failed may be stored until the links on which it waited have been given up.
            end = max(end, answeredAt + length + (answer.request.hasSucceeded ? .zero : .seconds(15)))
        }
        for silence in topic.silences(of: key) where max(silence.request.startedAt, silence.period.lowerBound) <= limit
        {
            let ending = silence.endings.first(where: \.hasSucceeded)?.endedAt
            end = max(end, min(silence.period.upperBound, ending.flatMap(trusted) ?? silence.period.upperBound))
        }
        return end
    }

    private func trusted(_ time: Duration) -> Duration? { ledger.wasTimeRight(until: time) ? time : nil }

    /// An answer is not to a firing that came after its incident had ended, or that made the incident worse.
    private func mayCover(_ answer: Answer, _ firing: Notice, of key: KeyRecord) -> Bool {
        let seen = answer.seen
        guard ledger.precedes(seen, firing) else { return true }
        if answer.kind == .resolution, ledger.precedes(answer.request, firing) { return false }
        let hasEndedBetween = key.resolutions.contains {
            $0.hasSucceeded && ledger.precedes(seen, $0) && ledger.precedes($0, firing)
        }
        let mayHaveBeenSeen = key.firings.filter { !ledger.precedes($0, seen) && !ledger.precedes(seen, $0) }
        let isWorse = mayHaveBeenSeen.allSatisfy { $0.priority ?? 0 < firing.priority ?? 0 }
        return !hasEndedBetween && !isWorse
    }
}

extension TopicRecord {
    /// Nil for an answer that does not lapse.
    func lifetime(of answer: Answer) -> Duration? {
        switch answer.kind {
        case .acknowledgement: acknowledgementTimeout
        case .snooze(let length): length
        case .resolution: nil
        }
    }
}
