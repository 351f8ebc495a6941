import TocsinReplication

/// Why the cluster could not carry out a read or a write. Each is worth trying again.
package enum ClusterError: Error, Equatable, Sendable {
    /// No replica of the partition is in reach.
    case unavailable
    case overloaded
    case storeFailing(reason: String)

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
        case 2: self = .storeFailing(reason: try reader.text())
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
        }
    }
}
