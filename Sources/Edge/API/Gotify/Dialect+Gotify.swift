import TocsinHTTP
import TocsinModel

extension Dialect {
    static let gotify = Dialect(
        authorization: { request in
            let token = request.tokenInURL ?? request.headers["X-Gotify-Key"]?.unlessBlank
            return token.map { "Bearer \($0)" } ?? request.headers["Authorization"]
        },
        refusal: { .json(GotifyError($0), refusing: $0) })
}

private struct GotifyError: Encodable {
    private static let phrases = [
        400: "Bad Request", 401: "Unauthorized", 403: "Forbidden", 404: "Not Found", 413: "Request Entity Too Large",
        429: "Too Many Requests", 500: "Internal Server Error", 503: "Service Unavailable",
    ]

    let error: String
    let errorCode: Int
    let errorDescription: String

    init(_ problem: Problem) {
        error = Self.phrases[problem.status] ?? "Error"
        errorCode = problem.status
        errorDescription =
            problem.code == "unauthenticated"
            ? "Send a token as ?token=TOKEN, in X-Gotify-Key, or as \"Authorization: Bearer TOKEN\"." : problem.detail
    }
}
