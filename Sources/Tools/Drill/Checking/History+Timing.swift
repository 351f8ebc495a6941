extension History {
    /// The most time that one publish spent at nodes which had no fault of their own meanwhile.
    var longestStall: Int? {
        publishes.map(stall).max()
    }

    /// The most time from a fault until a topic had a push again, of a message that a healthy node took after the fault.
    var longestTakeover: Int? {
        let firstPushes = firstPushes
        let pushed = publishes.compactMap { publish -> (topic: String, sentAt: Int, pushedAt: Int)? in
            guard let pushedAt = publish.acceptance.flatMap({ firstPushes[$0.message] }),
                let first = publish.attempts.first,
                !publish.attempts.contains(where: { isFaulted($0.node, during: $0.span) })
            else { return nil }
            return (publish.topic, first.span.start, pushedAt)
        }
        return faults.filter(\.kind.needsTakeover).compactMap { fault in
            let delays = pushed.filter { $0.sentAt >= fault.start && $0.sentAt < fault.end ?? .max }
                .map { ($0.topic, $0.pushedAt - fault.start) }
            return Dictionary(delays, uniquingKeysWith: min).values.max()
        }.max()
    }

    func stall(of publish: Publish) -> Int {
        publish.attempts.reduce(0) { isFaulted($1.node, during: $1.span) ? $0 : $0 + $1.span.length }
    }
}
