import TocsinCrypto
import TocsinModel

/// A signing key from Apple's developer account, and the app that it pushes to.
package struct APNsCredentials: Sendable {
    /// The app's bundle ID.
    let topic: String
    private let key: P256PrivateKey
    private let keyID: String
    private let teamID: String

    package init(key: P256PrivateKey, keyID: String, teamID: String, topic: String) {
        self.key = key
        self.keyID = keyID
        self.teamID = teamID
        self.topic = topic
    }

    /// The value of the `authorization` header.
    func sign(atMilliseconds time: Int64) throws -> String {
        var header = JSONWriter()
        var claims = JSONWriter()
        header.beginObject()
        header.field("alg", "ES256")
        header.field("kid", keyID)
        header.endObject()
        claims.beginObject()
        claims.field("iss", teamID)
        claims.field("iat", time / 1000)
        claims.endObject()
        return try "bearer " + JWT.signed(header: header.bytes, claims: claims.bytes, sign: key.signES256)
    }
}
