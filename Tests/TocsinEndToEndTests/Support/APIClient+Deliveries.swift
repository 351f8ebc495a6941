import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

extension APIClient {
    /// Publishes a message written as JSON to `alerts`.
    func publish(json: String) async throws -> Message {
        try await send("POST /api/v1/topics/alerts/messages \(json)").decoded()
    }

    func trails(of message: Message) async throws -> [DeliveryTrail] {
        try await send("GET /api/v1/topics/\(message.topicId)/messages/\(message.id)/deliveries").decoded(as: Page.self)
            .items
    }

    /// Returns a device's trail once it has the given status.
    @discardableResult
    func waitForTrail(of message: Message, to device: Device, status: DeliveryTrail.Status) async throws
        -> DeliveryTrail
    {
        var trail = DeliveryTrail(userId: "", deviceId: "", platform: device.platform)
        try await Wait.until("the trail says \(status); it is \(trail)") {
            trail = try await trails(of: message).first { $0.deviceId == device.id } ?? trail
            return trail.deviceId == device.id && trail.status == status
        }
        return trail
    }
}
