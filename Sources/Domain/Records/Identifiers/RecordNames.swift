import TocsinReplication

// A name with several parts has dots between them.

/// The name of a record of which each owner has one.
package struct NoName: RecordName {
    package init() {}
    package init?(recordName: String) {}
    package var recordName: String { "" }
}

extension String: RecordName {
    package init?(recordName: String) { self = recordName }
    package var recordName: String { self }

    /// What stands before and after the first dot.
    fileprivate var halves: (first: String, rest: String)? {
        utf8.firstIndex(of: UInt8(ascii: ".")).map { (String(self[..<$0]), String(self[$0...].dropFirst())) }
    }
}

extension NodeName: RecordName {
    package init?(recordName: String) { self.init(recordName) }
    package var recordName: String { description }
}

extension TopicID: RecordName {
    package init?(recordName: String) { self.init(recordName) }
    package var recordName: String { description }
}

package struct ClusterKeyName: RecordName {
    let purpose: String
    let id: String

    package var recordName: String { "\(purpose).\(id)" }
}

extension ClusterKeyName {
    package init?(recordName: String) {
        guard let (purpose, id) = recordName.halves else { return nil }
        self.init(purpose: purpose, id: id)
    }
}

/// Names what one node knows of one device. Each node has its own record, so that none overwrites another's.
package struct DeviceAtNode: RecordName {
    let device: String
    package let node: NodeName

    package init(_ device: String, at node: NodeName) {
        self.device = device
        self.node = node
    }

    package init?(recordName: String) {
        guard let (device, rest) = recordName.halves, let node = NodeName(rest) else { return nil }
        self.init(device, at: node)
    }

    package var recordName: String { "\(device).\(node)" }
}

/// One of the few places in which a user's names for a topic are kept.
package struct TypedNameSlot: RecordName {
    package let user: UserID
    let index: Int

    package init(of user: UserID, index: Int) {
        self.user = user
        self.index = index
    }

    package init?(recordName: String) {
        guard let (id, rest) = recordName.halves, let user = UserID(id), let index = Int(rest) else { return nil }
        self.init(of: user, index: index)
    }

    package static func prefix(of user: UserID) -> String { "\(user)." }
    package var recordName: String { "\(user).\(index)" }
}

/// Names one batch of a message's trail events.
package struct TrailName: RecordName {
    package let recordName: String

    package init(messageID: String, stamp: Stamp, node: NodeName) {
        recordName = Self.prefix(ofMessage: messageID) + "\(stamp.rawValue).\(node)"
    }

    package init?(recordName: String) { self.recordName = recordName }

    package static func prefix(ofMessage id: String) -> String { id + "." }
}

/// Names one batch of the trail events of several messages, which were stamped in one period.
package struct SharedTrailName: RecordName {
    package struct Period: Hashable, Sendable {
        package let prefix: String

        /// Ten seconds, since a folded push takes only its message's id.
        package static func ofFolds(at stamp: Stamp) -> Period { Period(prefix: "\(stamp.time / 10_000).") }

        /// One second, which keeps what is read for one message small however fast its topic is pushed.
        package static func ofAttempts(at stamp: Stamp) -> Period { Period(prefix: "s\(stamp.time / 1000).") }
    }

    package let recordName: String

    package init(_ period: Period, stamp: Stamp, node: NodeName) {
        recordName = period.prefix + "\(stamp.rawValue).\(node)"
    }

    package init?(recordName: String) { self.recordName = recordName }
}

package struct IncidentEndName: RecordName {
    package let incident: String
    let stamp: Stamp

    package init(incident: String, stamp: Stamp) {
        self.incident = incident
        self.stamp = stamp
    }

    package init?(recordName: String) {
        guard let (incident, rest) = recordName.halves, let stamp = Int64(rest) else { return nil }
        self.init(incident: incident, stamp: Stamp(rawValue: stamp))
    }

    package var recordName: String { "\(incident).\(stamp.rawValue)" }
}

/// Names one of the boards that a rule's groups are spread over.
package struct RuleBoardName: RecordName {
    let rule: String
    let index: UInt8

    package init(rule: String, index: UInt8) {
        self.rule = rule
        self.index = index
    }

    package init?(recordName: String) {
        guard let (rule, rest) = recordName.halves, let index = UInt8(rest) else { return nil }
        self.init(rule: rule, index: index)
    }

    package var recordName: String { "\(rule).\(index)" }
}

/// Names one part of what one batch of metrics says about one minute.
package struct SummariesName: RecordName {
    package let recordName: String

    package init(minutesSince1970: Int64, batch: String, part: Int) {
        recordName = "\(minutesSince1970).\(batch).\(part)"
    }

    package init?(recordName: String) { self.recordName = recordName }
}

/// Names a series on a day on which it was written to.
package struct SeriesDay: RecordName {
    package let daysSince1970: Int64
    package let series: UInt64

    package init(daysSince1970: Int64, series: UInt64) {
        self.daysSince1970 = daysSince1970
        self.series = series
    }

    package init?(recordName: String) {
        guard let (first, rest) = recordName.halves, let day = Int64(first), let series = UInt64(rest, radix: 16)
        else { return nil }
        self.init(daysSince1970: day, series: series)
    }

    package var recordName: String { "\(daysSince1970).\(String(series, radix: 16))" }
}
