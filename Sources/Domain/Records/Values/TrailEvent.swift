import TocsinModel
import TocsinReplication

/// Messages to which the same thing happened on their way to one device, as when they went into one summary.
package struct SharedTrailEvent: Sendable, WireCodable {
    /// What happened to each of them.
    package let event: TrailEvent
    package var messageIDs: [String]

    package init(_ event: TrailEvent, of messageIDs: [String] = []) {
        self.event = event
        self.messageIDs = messageIDs
    }

    package init(from outer: inout ByteReader) throws(WireError) {
        var reader = ByteReader(try outer.blob())
        event = try TrailEvent(wireBytes: try reader.blob())
        messageIDs = try reader.read()
    }

    package func write(to writer: inout ByteWriter) {
        let start = writer.beginBlob()
        let eventStart = writer.beginBlob()
        event.write(to: &writer)
        writer.endBlob(from: eventStart)
        writer.write(messageIDs)
        writer.endBlob(from: start)
    }
}

/// One thing that happened to a message on its way to a device.
package struct TrailEvent: Sendable, WireCodable {
    package let user: UserID
    package let device: String
    package let platform: Platform
    package let status: DeliveryTrail.Status
    /// Nil when the provider was not asked.
    package let attempt: DeliveryTrail.Attempt?

    package init(
        user: UserID, device: String, platform: Platform, status: DeliveryTrail.Status, attempt: DeliveryTrail.Attempt?
    ) {
        self.user = user
        self.device = device
        self.platform = platform
        self.status = status
        self.attempt = attempt
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        user = try reader.read()
        device = try reader.text()
        platform = try reader.namedCase()
        status = try reader.namedCase()
        guard try reader.flag() else {
            attempt = nil
            return
        }
        attempt = DeliveryTrail.Attempt(
            at: Timestamp(milliseconds: try reader.number()), node: try reader.text(), kind: try reader.namedCase(),
            number: Int(try reader.number()), accepted: try reader.flag(), answer: try reader.text())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(user)
        writer.write(device)
        writer.write(platform.rawValue)
        writer.write(status.rawValue)
        writer.write(attempt != nil)
        guard let attempt else { return }
        writer.write(number: attempt.at.milliseconds)
        writer.write(attempt.node)
        writer.write(attempt.kind.rawValue)
        writer.write(number: attempt.number)
        writer.write(attempt.accepted)
        writer.write(attempt.answer)
    }
}
