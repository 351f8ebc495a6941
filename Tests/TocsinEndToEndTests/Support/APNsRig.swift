import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// One node that pushes to a stand-in for APNs, and a user of it who has a topic named `alerts`.
@CoreActor
struct APNsRig {
    /// `apns.py` says what each field does.
    struct Answer: Encodable {
        var status = 200
        var reason: String?
        var timestamp: Int64?
        var retryAfter: Int?
        var delay: Double?
        var action: String?
    }

    struct Request: Decodable {
        struct Payload: Decodable {
            var aps: APS
            var messageId: String?
            var topicId: String?
        }

        struct APS: Decodable {
            private enum CodingKeys: String, CodingKey {
                case alert, badge, sound, category
                case threadID = "thread-id"
                case contentAvailable = "content-available"
            }

            var alert: [String: String]?
            var badge: Int?
            var sound: String?
            var category: String?
            var threadID: String?
            var contentAvailable: Int?
        }

        var device: String
        var connection: Int
        var serverName: String?
        var headers: [String: String]
        var payload: Payload
        var byteCount: Int
        /// The status, or the scripted action.
        var outcome: String
        /// In seconds since 1970.
        var time: Double

        var kind: String? { headers["apns-push-type"] }
    }

    private struct Registration: Encodable {
        let platform = "apns"
        var token: String
        var environment: String?
        var silentFirst: Bool
    }

    let rig: Rig
    let apple: StandIn
    let alice: APIClient
    let topic: Topic

    /// `changes` gives the flags that are to differ from the right ones. A nil value leaves a flag out.
    static func run(
        standIn arguments: [String] = [], changes: @CoreActor (StandIn) -> [String: String?] = { _ in [:] },
        sourceLocation: SourceLocation = #_sourceLocation, _ body: @CoreActor (APNsRig) async throws -> Void
    ) async throws {
        try await StandIn.run("apns", arguments: arguments) { apple in
            try await Rig.run(arguments: flags(for: apple, changes: changes(apple)), sourceLocation: sourceLocation) {
                let alice = try await $0.user()
                try await body(APNsRig(rig: $0, apple: apple, alice: alice, topic: alice.createTopic("alerts")))
            }
        }
    }

    static func flags(for apple: StandIn, changes: [String: String?]) -> [String] {
        let right: [String: String?] = [
            "--apns-url": "https://127.0.0.1:\(apple["port"])", "--ca-file": apple.caFile,
            "--apns-key-file": apple["keyFile"], "--apns-key-id": apple["keyID"], "--apns-team-id": apple["teamID"],
            "--apns-topic": apple["topic"],
        ]
        return right.merging(changes) { $1 }.compactMapValues { $0 }.flatMap { [$0, $1] }
    }

    static func token(_ number: Int) -> String {
        let digits = String(number)
        return String(repeating: "a", count: 64 - digits.count) + digits
    }

    @discardableResult
    func register(_ number: Int, environment: String? = nil, silentFirst: Bool = false) async throws -> Device {
        let body = Registration(token: Self.token(number), environment: environment, silentFirst: silentFirst)
        return try await alice.send("POST", "/api/v1/devices", json: body).decoded()
    }

    func script(_ number: Int, _ answers: Answer...) throws {
        try apple.script(Self.token(number), answers)
    }

    func requests(to number: Int? = nil) throws -> [Request] {
        try apple.received(as: Request.self).filter { number.map(Self.token) ?? $0.device == $0.device }
    }

    /// Returns all requests for the device, once there are that many.
    @discardableResult
    func waitForRequests(_ count: Int, to number: Int) async throws -> [Request] {
        try await Wait.until("device \(number) has had \(count) requests") { try requests(to: number).count >= count }
        return try requests(to: number)
    }

    /// Returns the message's trails, once that many of them meet the condition.
    @discardableResult
    func waitForTrails(_ count: Int = 1, of message: Message, where condition: (DeliveryTrail) -> Bool) async throws
        -> [DeliveryTrail]
    {
        var trails: [DeliveryTrail] = []
        try await Wait.until("\(count) trails are as expected: \(trails.prefix(3))") {
            let path = "/api/v1/topics/alerts/messages/\(message.id)/deliveries?limit=1000"
            trails = try await alice.send("GET \(path)").decoded(as: Page<DeliveryTrail>.self).items
            return trails.count(where: condition) >= count
        }
        return trails
    }

    @discardableResult
    func waitForDelivery(of message: Message, toDevices count: Int = 1) async throws -> [DeliveryTrail] {
        try await waitForTrails(count, of: message) { $0.status == .delivered }
    }
}
