import TocsinModel
import TocsinReplication

package enum Principal: Sendable {
    case `operator`
    case user(Caller)
}

/// A user, and what the credential that they showed allows.
package struct Caller: Hashable, Sendable {
    package let user: UserID
    package let credential: Credential
    package let scope: TokenScope
    /// The only topics that the caller may use, or nil for no such limit.
    package let topics: Set<TopicID>?

    /// The same caller, with eyes for some of its topics alone.
    package func limited(to found: [TopicState]) -> Caller {
        Caller(user: user, credential: credential, scope: scope, topics: Set(found.map(\.id)))
    }

    /// Whether the credential's limit lets a topic through. The user must have a role in it as well.
    func admits(_ topic: TopicID) -> Bool { topics?.contains(topic) ?? true }
}

extension Caller {
    /// For acting in a user's name, when no credential has been shown.
    package init(owner user: UserID) { self.init(user: user, credential: .password(.zero), scope: .full, topics: nil) }
}

/// What a user is signed in by. Streams last as long as it does, and devices until it is revoked.
package enum Credential: Hashable, Sendable, WireCodable {
    case token(id: String)
    /// The password that was set at this stamp.
    case password(Stamp)
    /// A provider's JWT. Signing out revokes `session`, as it would a token's id.
    case provider(session: String, expiresAt: UnixMilliseconds)

    package init(from reader: inout ByteReader) throws(WireError) {
        switch try reader.byte() {
        case 0: self = .password(try reader.read())
        case 1: self = .token(id: try reader.text())
        case 2: self = .provider(session: try reader.text(), expiresAt: try reader.number())
        default: throw WireError("unknown credential")
        }
    }

    package func write(to writer: inout ByteWriter) {
        switch self {
        case .token(let id):
            writer.write(byte: 1)
            writer.write(id)
        case .password(let stamp):
            writer.write(byte: 0)
            writer.write(stamp)
        case .provider(let session, let expiresAt):
            writer.write(byte: 2)
            writer.write(session)
            writer.write(number: expiresAt)
        }
    }
}
