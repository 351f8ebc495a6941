/// What a load test does.
package struct Plan: Sendable {
    package enum Workload: String, CaseIterable, Sendable {
        case publish, alerts, fanout, idle, catchup, push, fill, metrics
    }

    package enum API: String, CaseIterable, Sendable {
        case native, ntfy, nats, nchan
    }

    package static let smallestBodyByteCount = Marker.byteCount

    package let workload: Workload
    package var api = API.native
    /// Publishing ends after `seconds` or `messages`, whichever comes first.
    package var seconds: Int?
    package var messages: Int?
    /// Publishes a second. Nil offers as many as the server takes.
    package var rate: Int?
    package var connections = 64
    package var users = 1
    package var topics = 1
    package var bodyByteCount = 200
    package var streams = 0
    package var stalledStreams = 0
    /// Whether each stream belongs to a member of its own, and not to the topic's owner.
    package var hasMembers = false
    /// Whether the streams are at nodes that are no replicas of the topic.
    package var isRelayed = false
    /// In the alerts test, each user has this many.
    package var devices = 0
    /// Points in one write of metrics, and the series that they are spread over.
    package var batchSize = 5_000
    package var series = 1_000
    /// Without a `rate`, how many messages may be on their way to the streams or devices.
    package var window = 64
    /// How long a reply, or the next delivery that is owed, may take.
    package var timeoutMilliseconds = 30_000
    /// Whether what the test made on the server stays there.
    package var keepsData = false
    /// What the names of users and topics begin with. A later test of the same name goes on with those that are there.
    package var name: String?

    package init(_ workload: Workload) {
        self.workload = workload
        switch workload {
        case .publish:
            seconds = 10
            topics = 1_000
        case .alerts:
            seconds = 10
            topics = 100
            users = 100
            window = 1_024
        case .fanout:
            seconds = 10
            streams = 1_000
        case .idle:
            seconds = 3
            streams = 10_000
        case .catchup:
            messages = 100_000
            topics = 10
        case .push:
            messages = 5
            devices = 10_000
            window = 4
        case .fill:
            messages = 100_000
            users = 10_000
            topics = 10_000
            devices = 30_000
            connections = 256
            keepsData = true
        case .metrics:
            seconds = 10
            connections = 8
        }
    }
}
