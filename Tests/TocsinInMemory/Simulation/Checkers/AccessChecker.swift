/// Promise 6: a user sees only their own topics and those shared with them, and a revocation ends that.
struct AccessChecker {
    let ledger: Ledger

    /// Returns how many pushes and replies it has judged.
    func check() throws(BrokenPromise) -> Int {
        for push in ledger.pushes {
            let place = "n\(push.machine) pushed \"\(push.body)\" to \(push.user) at \(push.at.inSeconds)"
            if isShutOut(push.user, from: push.topicID, during: push.at...push.at) {
                throw BrokenPromise(.access, "\(place), who was no member of its topic")
            }
            if ledger.isSurely(false, ledger.devices[push.user], during: push.at...push.at) {
                throw BrokenPromise(.access, "\(place), whose device was signed out")
            }
        }
        for sighting in ledger.sightings {
            let request = sighting.request
            let period = request.startedAt...(request.endedAt ?? request.startedAt)
            guard isShutOut(sighting.user, from: sighting.topicID, during: period) else { continue }
            throw BrokenPromise(
                .access,
                "n\(request.machine) gave \(sighting.what) to \(sighting.user) at \(period.upperBound.inSeconds), "
                    + "who was no member of its topic")
        }
        return ledger.pushes.count + ledger.sightings.count
    }

    private func isShutOut(_ user: String, from topicID: String, during period: ClosedRange<Duration>) -> Bool {
        guard let topic = ledger.topics.first(where: { $0.id == topicID }), topic.owner != user else { return false }
        return ledger.isSurely(false, topic.memberships[user], during: period)
    }
}
