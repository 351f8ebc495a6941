import TocsinHTTP
import TocsinModel

extension Dialect {
    /// For senders that can be given nothing but a URL, the token may be in its query.
    static let hook = Dialect(
        authorization: { $0.tokenInURL.map { "Bearer \($0)" } ?? $0.headers["Authorization"] },
        refusal: { HTTPResponse($0.asRetriable) })
}

extension HTTPRequest {
    var tokenInURL: String? { query["token"]?.unlessBlank }
}

extension Problem {
    /// Alertmanager retries a 503, and drops the alert on a 429.
    var asRetriable: Problem { status == 429 ? Problem(status: 503, code: code, detail: detail) : self }
}
