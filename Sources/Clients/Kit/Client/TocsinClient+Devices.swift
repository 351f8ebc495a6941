import Foundation
import TocsinModel

/// Where this device's pushes go.
public struct DeviceRegistration: Equatable, Sendable {
    public var platform: Platform
    /// The provider's token, or a webhook's URL.
    public var token: String
    /// The device's name, for its owner.
    public var label: String?
    /// For a build from Xcode, whose pushes go through Apple's sandbox.
    public var isSandbox = false
    /// Asks for a background push before a visible one, where the priority and Apple's budget allow.
    public var isSilentFirst = false

    public init(platform: Platform, token: String, label: String? = nil) {
        self.platform = platform
        self.token = token
        self.label = label
    }

    /// From what `application(_:didRegisterForRemoteNotificationsWithDeviceToken:)` is given.
    public init(apnsToken: Data, isSandbox: Bool, label: String? = nil) {
        let digits = apnsToken.map { $0.percentEncoded.dropFirst() }.joined().lowercased()
        self.init(platform: .apns, token: digits, label: label)
        self.isSandbox = isSandbox
    }
}

extension TocsinClient {
    /// Registers the device for pushes. Call it at every launch, and whenever the token changes.
    ///
    /// If nobody is signed in or no node answers, it is done as soon as it can be.
    ///
    /// - Returns: The device, or nil while the registration waits.
    /// - Throws: ``TocsinError/Kind/refused`` for a token that the server will not take.
    @discardableResult
    public func register(_ registration: DeviceRegistration) async throws -> Device? {
        device = (registration, nil)
        do {
            return try await registerIfNeeded()
        } catch let error as TocsinError where [.signedOut, .unreachable, .unauthorized].contains(error.kind) {
            return nil
        }
    }

    /// Turns the user's pushes for a topic on or off, on all their devices. It needs a node, and does not wait for one.
    public func setPushes(_ isOn: Bool, forTopic id: String) async throws {
        try await send(APIRequest(isOn ? "PUT" : "DELETE", "/topics/\(id.percentEncoded())/subscription"), in: session)
    }

    /// Returns the device, or nil if there is no push token or it is registered already.
    @discardableResult
    func registerIfNeeded() async throws -> Device? {
        struct Body: Encodable {
            let platform: Platform
            let token, environment: String
            let id, label: String?
            let silentFirst: Bool
        }
        return try await exclusively(.account) {
            let session = try session
            guard let (wanted, registeredIn) = device, registeredIn != session else { return nil }
            let earlierID = try store[.deviceID]
            let body = Body(
                platform: wanted.platform, token: wanted.token,
                environment: wanted.isSandbox ? "sandbox" : "production",
                id: earlierID, label: wanted.label, silentFirst: wanted.isSilentFirst)
            let answer: Device
            do {
                answer = try await send(APIRequest("POST", "/devices", json: body), in: session, expecting: Device.self)
            } catch let error as TocsinError where error.kind == .refused {
                // Asking again would not help.
                if device?.registration == wanted { device?.registeredIn = session }
                throw error
            }
            if device?.registration == wanted { device?.registeredIn = session }
            try store.file.write {
                try store.set(.deviceID, to: answer.id)
                // An earlier sign-out that has yet to be told must not take this registration with it.
                let pendingSignOuts = try store[.pendingSignOuts]?.map {
                    $0.deviceID == answer.id ? PendingSignOut(session: $0.session, deviceID: nil) : $0
                }
                try store.set(.pendingSignOuts, to: pendingSignOuts)
            }
            lastReceipt = nil
            wake(.change)
            // The stream names the device, so that the server waits for its receipts.
            if answer.id != earlierID, connection == .live { reconnect() }
            return answer
        }
    }

    /// Tells the cluster how far the device has presented everything, which spares it those pushes.
    func sendReceipt() async throws {
        guard let id = try store[.deviceID],
            let cursor = try options.presenter == nil ? store.feed.cursor : store.presentedCursor(),
            cursor != lastReceipt
        else { return }
        do {
            try await send(
                APIRequest("POST", "/devices/\(id.percentEncoded())/receipts", json: ["cursor": cursor]), in: session)
        } catch let error as TocsinError where error.kind == .refused {
            // Any other refusal is of a cursor that a reset has overtaken.
            if error.problem?.status == 404 {
                device?.registeredIn = nil
                try await registerIfNeeded()
            }
        }
        lastReceipt = cursor
    }
}
