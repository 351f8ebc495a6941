import Foundation
@_exported import TocsinModel

/// Why a call failed. Its text names the cause, and never holds a password or a token.
public struct TocsinError: Error, Equatable, Sendable, CustomStringConvertible, LocalizedError {
    public enum Kind: Sendable {
        /// Nobody is signed in.
        case signedOut
        /// The password or the token is not accepted. The store and the outbox are as they were.
        case unauthorized
        /// No node answered, or all were too busy. The same call may work later.
        case unreachable
        /// A node refused the request, for the reason in ``TocsinError/problem``.
        case refused
        /// The call cannot work as it was made, and nothing was sent.
        case invalid
        /// The local store cannot be read or written.
        case storage
    }

    public let kind: Kind
    public let description: String
    /// The node's answer, where there was one.
    public let problem: Problem?

    public var errorDescription: String? { description }

    package init(_ kind: Kind, _ description: String) {
        self.kind = kind
        self.description = description
        problem = nil
    }

    package init(_ problem: Problem) {
        kind =
            switch problem.status {
            case 401: .unauthorized
            case 429: .unreachable
            default: .refused
            }
        description = problem.detail
        self.problem = problem
    }

    static let signedOut = TocsinError(.signedOut, "Nobody is signed in.")
}
