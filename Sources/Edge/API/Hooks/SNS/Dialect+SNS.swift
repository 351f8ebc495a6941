import TocsinHTTP

extension Dialect {
    /// SNS sends the credentials of its URL only after a challenge, so it is offered just the scheme that it knows.
    static let sns = Dialect(authorization: hook.authorization) { problem in
        var response = hook.refusal(problem)
        response.headers = response.headers.map { $0.0 == "WWW-Authenticate" ? ($0.0, "Basic realm=\"Tocsin\"") : $0 }
        return response
    }
}
