/// Why a request failed: the body of an `application/problem+json` reply.
public struct Problem: Error, Codable, Equatable, Sendable, CustomStringConvertible {
    /// The HTTP status.
    public var status: Int
    /// A stable name for programs to branch on.
    public var code: String
    /// The cause and the cure, for people.
    public var detail: String

    public init(status: Int, code: String, detail: String) {
        self.status = status
        self.code = code
        self.detail = detail
    }

    public var description: String { "\(detail) (\(status) \(code))" }

    package static func invalid(_ what: String, _ detail: String) -> Problem {
        Problem(status: 400, code: "invalid_\(what)", detail: detail)
    }
}
