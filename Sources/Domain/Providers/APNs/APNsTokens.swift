import TocsinHTTP2

/// Decides which signed token a connection uses. Apple refuses one that is an hour old, and a connection that changes
/// its token within 20 minutes.
struct APNsTokens {
    static let renewalAge = Duration.seconds(50 * 60)
    /// A new connection takes over a token only up to this age, so that it keeps it for more than 20 minutes.
    static let inheritanceAge = Duration.seconds(25 * 60)

    private var current: (text: String, signedAt: Duration, connection: ConnectionNumber)?

    /// `now` is on a clock that never jumps. A connection is not used again once a later one has been.
    mutating func token(for connection: ConnectionNumber, at now: Duration, sign: () throws -> String) rethrows
        -> String
    {
        if let (text, signedAt, holder) = current,
            now - signedAt < (holder == connection ? Self.renewalAge : Self.inheritanceAge)
        {
            current = (text, signedAt, connection)
            return text
        }
        let text = try sign()
        current = (text, now, connection)
        return text
    }

    /// Keeps the token of a connection that has been given up from passing to the next.
    mutating func discard(heldBy connection: ConnectionNumber) {
        if current?.connection == connection { current = nil }
    }
}
