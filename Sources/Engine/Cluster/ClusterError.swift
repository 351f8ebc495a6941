import TocsinReplication

/// Why the cluster could not carry out a read or a write. Each but `overQuota` is worth trying again soon.
package enum ClusterError: Error, Equatable, Sendable {
    /// No replica of the partition is in reach.
    case unavailable
    case overloaded
    case storeFailing(reason: String)
    /// The write's owner keeps too much. The detail is for the client.
    case overQuota(detail: String)
    /// What room the replicas have left is kept for more urgent writes. The detail is for the client.
    case shortOfRoom(detail: String)

    /// Whether another replica must not be tried: it would be swamped too, or would fill the same disks.
    var isFinal: Bool {
        switch self {
        case .overloaded, .overQuota, .shortOfRoom: true
        case .unavailable, .storeFailing: false
        }
    }

    init(_ refusal: WriteRefusal) {
        switch refusal {
        case .notServing: self = .unavailable
        case .overloaded: self = .overloaded
        case .storeFailing(let reason): self = .storeFailing(reason: reason)
        }
    }
}

extension ClusterError: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        switch try reader.byte() {
        case 1: self = .overloaded
        case 2:
            let text = try reader.text()
            // A byte after the text tells a refusal from a failure, as which a node that skips the byte reports it.
            switch try? reader.byte() {
            case 1: self = .overQuota(detail: text)
            case 2: self = .shortOfRoom(detail: text)
            default: self = .storeFailing(reason: text)
            }
        default: self = .unavailable
        }
    }

    package func write(to writer: inout ByteWriter) {
        switch self {
        case .unavailable:
            writer.write(byte: 0)
        case .overloaded:
            writer.write(byte: 1)
        case .storeFailing(let reason):
            writer.write(byte: 2)
            writer.write(reason)
        case .overQuota(let detail):
            Self.storeFailing(reason: detail).write(to: &writer)
            writer.write(byte: 1)
        case .shortOfRoom(let detail):
            Self.storeFailing(reason: detail).write(to: &writer)
            writer.write(byte: 2)
        }
    }
}
