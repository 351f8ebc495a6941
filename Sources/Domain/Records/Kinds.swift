import TocsinReplication

// One fact, one record: two things that can change independently never share a key, so neither can overwrite the
// other. A record's scope is its user or its topic unless it says otherwise. Codes are stored, and never reused.
extension RecordKind {
    // In the directory.
    static let user = RecordKind(rawValue: 0x10)
    static let password = RecordKind(rawValue: 0x11)
    /// Whether the user is enabled.
    static let standing = RecordKind(rawValue: 0x12)
    static let cursorKey = RecordKind(rawValue: 0x13)
    static let token = RecordKind(rawValue: 0x14)
    static let tokenRevocation = RecordKind(rawValue: 0x15)
    /// In the cluster's scope, named after the node that was given the token.
    static let operatorToken = RecordKind(rawValue: 0x16)
    static let device = RecordKind(rawValue: 0x17)
    /// In the cluster's scope: the device that registered a push token last, and so has it.
    static let deviceHolder = RecordKind(rawValue: 0x18)
    static let deviceSignOut = RecordKind(rawValue: 0x19)
    static let deviceRejection = RecordKind(rawValue: 0x1A)
    static let quietHours = RecordKind(rawValue: 0x1B)
    /// In the cluster's scope.
    static let clusterKey = RecordKind(rawValue: 0x1C)
    /// These three are in a user's scope, named after a topic. The first holds a role, or nothing once it is revoked.
    static let membership = RecordKind(rawValue: 0x30)
    static let memberSubscription = RecordKind(rawValue: 0x31)
    static let alias = RecordKind(rawValue: 0x32)

    // In the shard of their scope's owner.
    static let topic = RecordKind(rawValue: 0x20)
    static let retention = RecordKind(rawValue: 0x21)
    /// The owner's.
    static let subscription = RecordKind(rawValue: 0x22)
    static let pagingRule = RecordKind(rawValue: 0x23)
    static let hiddenContent = RecordKind(rawValue: 0x24)
    /// The heads up to which a user has marked a whole topic read.
    static let readThrough = RecordKind(rawValue: 0x25)
    static let receipt = RecordKind(rawValue: 0x26)
    static let liveStream = RecordKind(rawValue: 0x27)
    static let wakes = RecordKind(rawValue: 0x28)
    static let missedWake = RecordKind(rawValue: 0x29)
    static let escalationRule = RecordKind(rawValue: 0x2A)
    /// These five are named after a check. The three pings are the latest of their kind.
    package static let check = RecordKind(rawValue: 0x2B)
    package static let checkStart = RecordKind(rawValue: 0x2C)
    package static let checkSuccess = RecordKind(rawValue: 0x2D)
    package static let checkFailure = RecordKind(rawValue: 0x2E)
    package static let checkBoard = RecordKind(rawValue: 0x2F)
    package static let rule = RecordKind(rawValue: 0x33)
    package static let ruleBoard = RecordKind(rawValue: 0x34)
    package static let clusterBoard = RecordKind(rawValue: 0x35)
    /// In `TopicID.scope(of:)`, like `readThrough`.
    static let readMark = RecordKind(rawValue: 0x40)
    static let acknowledgement = RecordKind(rawValue: 0x41)
    /// A snapshot of a shard's heads that cursors refer to, named by its hash.
    static let baseline = RecordKind(rawValue: 0x42)
    static let trail = RecordKind(rawValue: 0x43)
    /// What one batch of metrics says about one minute, in the scope of its measurement.
    package static let summaries = RecordKind(rawValue: 0x44)
    /// A series that was written to on some day.
    package static let series = RecordKind(rawValue: 0x45)
    /// What a user calls a topic in an app that is woken by name.
    static let spelling = RecordKind(rawValue: 0x50)
    static let page = RecordKind(rawValue: 0x70)
    static let incidentEnd = RecordKind(rawValue: 0x71)
    static let delayedMessage = RecordKind(rawValue: 0x72)
    static let alarm = RecordKind(rawValue: 0x73)
    package static let message = RecordKind(rawValue: 0x80)
    package static let pageRepeat = RecordKind(rawValue: 0x81)
}

extension Record {
    /// Nil for a value that this version cannot read, which is then treated as absent.
    package func decoded<Value: WireCodable>() -> Value? { try? Value(wireBytes: value) }

    var text: String { String(decoding: value, as: UTF8.self) }
}

/// Something that is on or off, and since when. Setting it to what it is keeps the time.
struct Switch: Equatable, WireCodable {
    static let alwaysOn = Switch(isOn: true, since: .zero)

    let isOn: Bool
    let since: Stamp

    func set(to isOn: Bool, at stamp: Stamp) -> Switch { isOn == self.isOn ? self : Switch(isOn: isOn, since: stamp) }

    func write(to writer: inout ByteWriter) {
        writer.write(isOn)
        writer.write(since)
    }
}

extension Switch {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(isOn: try reader.flag(), since: try reader.read())
    }
}
