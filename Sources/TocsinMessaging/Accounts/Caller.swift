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

    func mayUse(_ topic: TopicID) -> Bool { topic.owner == user && topics?.contains(topic) ?? true }
}

/// What a user is signed in by. Streams and devices last as long as it does.
package enum Credential: Hashable, Sendable, WireCodable {
    case token(id: String)
    /// The password that was set at this stamp.
    case password(Stamp)

    package init(from reader: inout ByteReader) throws(WireError) {
        self = try reader.flag() ? .token(id: try reader.text()) : .password(try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        switch self {
        case .token(let id):
            writer.write(true)
            writer.write(id)
        case .password(let stamp):
            writer.write(false)
            writer.write(stamp)
        }
    }
}
