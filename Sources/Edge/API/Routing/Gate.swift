import TocsinAccounts
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinUnicode

/// Tells who a request is from.
@CoreActor
package struct Gate {
    private let authenticator: Authenticator
    private let provider: IdentityProvider?

    package init(authenticator: Authenticator, provider: IdentityProvider?) {
        self.authenticator = authenticator
        self.provider = provider
    }

    /// Answers the commonest case, a bearer token of Tocsin's own, without suspending.
    func knownPrincipal(of request: HTTPRequest, in dialect: Dialect) throws(Problem) -> Principal? {
        guard let header = dialect.authorization(request), header.hasPrefix("Bearer ") else { return nil }
        return try authenticator.principal(forToken: String(Substring(header.utf8.dropFirst("Bearer ".utf8.count))))
    }

    /// Reads `Bearer TOKEN`, `Token TOKEN`, or Basic with a token or a real password. A token may be a JWT.
    func principal(of request: HTTPRequest, in dialect: Dialect) async throws(Problem) -> Principal {
        let header = dialect.authorization(request) ?? ""
        let space = header.utf8.firstIndex(of: UInt8(ascii: " ")) ?? header.endIndex
        let value = String(header[space...]).withoutOuterSpaces
        switch header[..<space].lowercased() {
        case "bearer", "token":
            guard let principal = try await self.principal(forToken: value) else { throw Self.unknownToken }
            return principal
        case "basic":
            guard let bytes = Base64.decode(value), let colon = bytes.firstIndex(of: UInt8(ascii: ":")) else {
                throw Self.unauthenticated("Basic credentials must be NAME:PASSWORD in base64.")
            }
            let name = String(decoding: bytes[..<colon], as: UTF8.self)
            let password = String(decoding: bytes[(colon + 1)...], as: UTF8.self)
            if let principal = try await self.principal(forToken: password) { return principal }
            guard !name.isEmpty else { throw Self.unknownToken }
            return .user(try await authenticator.caller(name: name, password: password, from: request.remoteHost))
        default:
            throw Self.unauthenticated(
                "Send \"Authorization: Bearer TOKEN\", or a name and password by Basic authentication. "
                    + "POST /api/v1/login gives a token.")
        }
    }

    private func principal(forToken token: String) async throws(Problem) -> Principal? {
        if let principal = try authenticator.principal(forToken: token) { return principal }
        guard let provider, JWT.resembles(token) else { return nil }
        return .user(try await authenticator.caller(for: try await provider.identity(inBearerToken: token)))
    }

    private static let unknownToken = Problem(
        status: 401, code: "invalid_token", detail: "The token is unknown or has been revoked. Sign in for a new one.")

    private static func unauthenticated(_ detail: String) -> Problem {
        Problem(status: 401, code: "unauthenticated", detail: detail)
    }
}
