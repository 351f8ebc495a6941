import TocsinCrypto
import TocsinHTTP
import TocsinModel

extension Dialect {
    static let influx = Dialect(
        authorization: { request in
            guard let password = request.query["p"] else { return request.headers["Authorization"] }
            return "Basic " + Base64.encode(Array("\(request.query["u"] ?? ""):\(password)".utf8))
        },
        refusal: { problem in
            let code = codes[problem.status] ?? "internal error"
            // The first of InfluxDB's APIs reads "error", and the second the other two.
            return .json(["code": code, "message": problem.detail, "error": problem.detail], refusing: problem)
        })

    private static let codes = [
        400: "invalid", 401: "unauthorized", 403: "forbidden", 413: "request too large", 415: "unsupported media type",
        429: "too many requests", 503: "unavailable",
    ]
}
