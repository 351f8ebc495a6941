@testable import TocsinDrill

extension History {
    /// Two nodes and one topic. Message `m2` is first sent to `node1` while that is dead.
    static var sample: History {
        func publish(_ message: String, _ attempts: (node: String, start: Int, end: Int, status: Int?)...) -> Publish {
            Publish(
                topic: "alerts",
                attempts: attempts.map {
                    Attempt(node: $0.node, span: Span(start: $0.start, end: $0.end), status: $0.status)
                },
                acceptance: Acceptance(message: message, copies: 2, lifetimeSeconds: retentionSeconds))
        }
        var history = History(scenario: "sample")
        history.duration = 9_000
        history.nodes = ["node1", "node2"]
        history.topics = [Topic(id: "alerts", user: "ann")]
        history.deletedTopics = ["old"]
        history.faults = [Fault(node: "node1", kind: .killed, start: 1_000, end: 7_000)]
        history.convergences = [Span(start: 6_500, end: 7_300)]
        history.publishes = [
            publish("m1", ("node1", 100, 110, 200)),
            publish("m2", ("node1", 1_100, 6_100, nil), ("node2", 6_100, 6_120, 200)),
            publish("m3", ("node2", 1_200, 1_260, 503), ("node2", 1_260, 1_300, 200)),
        ]
        history.readers = [Reader(user: "ann", messages: ["m1", "m2", "m3"])]
        history.pushes = [Push(message: "m1", at: 120), Push(message: "m3", at: 1_450), Push(message: "m2", at: 6_130)]
        history.holdings = history.nodes.flatMap {
            [Holding(node: $0, topic: "alerts", messages: ["m1", "m3", "m2"]), Holding(node: $0, topic: "old")]
        }
        return history
    }
}
