/// What a load test does.
package struct Plan: Sendable {
    package enum Workload: String, CaseIterable, Sendable {
        case publish, fanout, idle, catchup, push, fill, metrics
    }

    package enum API: String, CaseIterable, Sendable {
        case native, ntfy, nats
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

    package init(_ workload: Workload) {
        self.workload = workload
        switch workload {
        case .publish: (seconds, topics) = (10, 1_000)
        case .fanout: (seconds, streams) = (10, 1_000)
        case .idle: (seconds, streams) = (3, 10_000)
        case .catchup: (messages, topics) = (100_000, 10)
        case .push: (messages, devices, window) = (5, 10_000, 4)
        case .fill: (messages, users, topics, devices, keepsData) = (100_000, 10_000, 10_000, 30_000, true)
        case .metrics: (seconds, connections) = (10, 8)
        }
    }
}
