import TocsinCrypto
import TocsinHTTP
import TocsinModel

/// The key file of a Google service account.
package struct ServiceAccount: Sendable {
    /// The text holds no part of the file.
    package struct Unusable: Error, CustomStringConvertible {
        package let description: String

        init(_ cause: String) {
            description =
                "\(cause). Download the file in the Firebase console, under Project settings, Service accounts."
        }
    }

    private struct File: Decodable {
        enum CodingKeys: String, CodingKey {
            case type
            case project = "project_id"
            case email = "client_email"
            case key = "private_key"
            case keyID = "private_key_id"
            case tokenURL = "token_uri"
        }

        let type, project, email, key, keyID, tokenURL: String?
    }

    let project: String
    let tokenURL: String
    private let email: String
    private let keyID: String
    private let key: RSAPrivateKey

    package init(json: [UInt8]) throws(Unusable) {
        guard let file = try? JSON.decode(File.self, from: json), file.type == "service_account" else {
            throw Unusable("it is not the JSON key of a service account (google-services.json is for the app)")
        }
        func required(_ value: String?, _ name: File.CodingKeys) throws(Unusable) -> String {
            guard let value, !value.isEmpty else { throw Unusable("it has no \"\(name.rawValue)\"") }
            return value
        }
        project = try required(file.project, .project)
        tokenURL = try required(file.tokenURL, .tokenURL)
        email = try required(file.email, .email)
        keyID = try required(file.keyID, .keyID)
        guard project.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || "-.:".contains($0)) }) else {
            throw Unusable("its \"project_id\" is not the id of a project")
        }
        guard ParsedURL(tokenURL) != nil else { throw Unusable("its \"token_uri\" is not an http or https URL") }
        let pem = try required(file.key, .key)
        do {
            key = try RSAPrivateKey(pem: pem)
        } catch {
            throw Unusable("its \"private_key\" cannot be used: \(error)")
        }
    }

    /// The signed request for an access token. `now` is in milliseconds since 1970.
    func assertion(at now: Int64) throws -> String {
        var claims = JSONWriter()
        claims.beginObject()
        claims.field("iss", email)
        claims.field("scope", "https://www.googleapis.com/auth/firebase.messaging")
        claims.field("aud", "https://oauth2.googleapis.com/token")
        claims.field("iat", now / 1000)
        claims.field("exp", now / 1000 + 3600)
        claims.endObject()
        return try JWT.signed(
            header: JSON.encode(["alg": "RS256", "typ": "JWT", "kid": keyID]), claims: claims.bytes, sign: key.signRS256
        )
    }
}
