import TocsinHTTP
import TocsinModel

extension Dialect {
    /// Slack refuses in one word, so the explanation goes in a header.
    static let slack = Dialect(authorization: hook.authorization) { cause in
        let problem = cause.asRetriable
        let words = [401: "invalid_token", 403: "action_prohibited", 404: "channel_not_found"]
        let word =
            (problem.code == "quota_exceeded" ? nil : words[problem.status])
            ?? (problem.status == 400 && problem.code != "no_text" ? "invalid_payload" : problem.code)
        var response = HTTPResponse.slack(word, status: problem.status)
        response.headers += HTTPResponse(problem).headers.filter { $0.0 != "Content-Type" }
        let cure = problem.code == "unauthenticated" ? "Add ?token=TOKEN to the URL." : problem.detail
        response.headers.append(("Tocsin-Detail", cure))
        return response
    }
}

extension HTTPResponse {
    /// No line feed follows the word: Alertmanager and Grafana compare the bytes.
    static func slack(_ word: String, status: Int = 200) -> HTTPResponse {
        HTTPResponse(status: status, headers: [("Content-Type", "text/plain; charset=utf-8")], body: Array(word.utf8))
    }
}
