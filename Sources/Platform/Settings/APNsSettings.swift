import TocsinEventLoop

/// APNs is on when the key, its ID, the team and the topic are all given.
package struct APNsSettings: Sendable {
    /// The contents of Apple's .p8 file.
    package var key: [UInt8]?
    package var keyID = ""
    package var teamID = ""
    package var topic = ""
    /// Stands in for both of Apple's environments.
    package var server: HostPort?

    func checkIsComplete() throws(SettingsError) {
        let flags = [
            ("--apns-key-file", key != nil), ("--apns-key-id", !keyID.isEmpty), ("--apns-team-id", !teamID.isEmpty),
            ("--apns-topic", !topic.isEmpty),
        ]
        let missing = flags.filter { !$0.1 }.map(\.0)
        guard missing.isEmpty || missing.count == flags.count else {
            throw SettingsError("APNs is only partly set up. Give \(missing.joined(separator: ", ")) too.")
        }
    }
}

extension Parse {
    /// The error does not repeat the text, which may be the key itself.
    static func appleID(_ text: String) throws -> String {
        guard text.count == 10, text.allSatisfy({ $0.isASCII && ($0.isUppercase || $0.isNumber) }) else {
            throw SettingsError("expected 10 capital letters and digits, as Apple's developer account shows them")
        }
        return text
    }

    static func bundleID(_ text: String) throws -> String {
        let isPlain = text.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || ".-".contains($0)) }
        guard isPlain, (1...255).contains(text.count) else {
            throw SettingsError("expected the app's bundle ID, such as com.example.alerts")
        }
        return text
    }

    static func httpsServer(_ text: String) throws -> HostPort {
        let scheme = "https://"
        guard let url = try? url(text), url.hasPrefix(scheme), !url.dropFirst(scheme.count).contains("/") else {
            throw SettingsError("expected https://HOST or https://HOST:PORT")
        }
        return try peerAddress(String(url.dropFirst(scheme.count)), defaultPort: 443)
    }
}
