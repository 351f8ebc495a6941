import TocsinModel
import TocsinReplication

/// One user's latest registration of a device.
package struct Registration: Sendable {
    package let id: String
    package let user: UserID
    package let platform: Platform
    /// The provider's token, or a webhook's URL. It may hold a secret.
    package let token: String
    /// Signs a webhook's deliveries.
    package let secret: [UInt8]
    /// The device has been enabled for this user without a break since then.
    package var since: Stamp
    package let options: DeviceOptions
    package let credential: Credential
    let stamp: Stamp

    /// Tells the device from all others of all users, in fewer bytes.
    package var fingerprint: UInt64 { Self.fingerprint(of: id, user: user) }

    static func fingerprint(of id: String, user: UserID) -> UInt64 {
        var fingerprint = Fingerprint()
        fingerprint.add(bytes: user.scope.bytes + id.utf8)
        return fingerprint.value
    }

    func device(disabledReason: String?) -> Device {
        var device = Device(id: id, platform: platform, enabled: disabledReason == nil, disabledReason: disabledReason)
        (device.label, device.silentFirst) = (
            options.label.isEmpty ? nil : options.label, options.isSilentFirst ? true : nil
        )
        return device
    }

    var tokenID: String { Self.tokenID(platform, token: token) }

    var draft: Draft {
        var writer = ByteWriter()
        writer.write(platform.rawValue)
        writer.write(token)
        writer.write(blob: secret)
        writer.write(since)
        writer.write(options)
        writer.write(credential)
        return Draft(key: RecordKey(.device, user.scope, id), stamp: stamp, value: writer.bytes)
    }

    /// Apple's tokens are hexadecimal, and apps print them in either case, some with spaces and angle brackets.
    static func canonical(_ token: String, for platform: Platform) -> String {
        platform == .apns ? token.lowercased().filter { !" <>".contains($0) } : token
    }

    static func tokenID(_ platform: Platform, token: String) -> String {
        Base62.digits(from: derivedHash("device", Array(platform.rawValue.utf8), Array(token.utf8)), count: 15)
    }
}

extension Registration {
    init?(_ record: Record) {
        var reader = ByteReader(record.value)
        guard let platform = try? Platform(rawValue: reader.text()) else { return nil }
        try? self.init(
            id: record.key.name, user: UserID(owning: record.key.scope), platform: platform, token: reader.text(),
            secret: reader.blob(), since: reader.read(), options: reader.read(), credential: reader.read(),
            stamp: record.stamp)
    }
}

/// The device that has a push token.
struct TokenHolder: Equatable, WireCodable {
    let user: UserID
    let device: String

    init(user: UserID, device: String) { (self.user, self.device) = (user, device) }

    init(from reader: inout ByteReader) throws(WireError) {
        self.init(user: UserID(owning: try reader.read()), device: try reader.text())
    }

    func write(to writer: inout ByteWriter) {
        writer.write(user.scope)
        writer.write(device)
    }
}

/// A provider's word that the token of one registration is dead.
struct Rejection: WireCodable {
    let registration: Stamp
    let reason: String

    init(of registration: Stamp, reason: String) {
        self.registration = registration
        self.reason = reason
    }

    init(from reader: inout ByteReader) throws(WireError) {
        self.init(of: try reader.read(), reason: try reader.text())
    }

    func write(to writer: inout ByteWriter) {
        writer.write(registration)
        writer.write(reason)
    }
}
