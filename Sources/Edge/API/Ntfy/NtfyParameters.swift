import TocsinCluster
import TocsinHTTP
import TocsinTopics
import TocsinUnicode

/// A request's fields, each of which may come as a header or in the query, under several names.
struct NtfyParameters {
    final class Field: Sendable {
        /// Its name in a JSON body and in warnings.
        let key: String
        let names: [String]
        let signature: UInt64

        convenience init(_ key: String, _ aliases: String...) {
            self.init(key: key, names: ["x-" + key, key] + aliases)
        }
        private init(key: String, names: [String]) {
            self.key = key
            self.names = names
            signature = names.reduce(0) { $0 | HTTPHeaders.signature(of: $1) }
        }

        static let message = Field("message", "m")
        static let title = Field("title", "t")
        static let priority = Field("priority", "prio", "p")
        static let tags = Field("tags", "tag", "ta")
        static let click = Field("click")
        static let icon = Field("icon")
        static let attach = Field("attach", "a")
        static let filename = Field("filename", "file", "f")
        static let actions = Field("actions", "action")
        static let markdown = Field("markdown", "md")
        static let contentType = Field(key: "content_type", names: ["content-type", "content_type"])
        static let delay = Field("delay", "x-at", "at", "x-in", "in")
        static let sequenceID = Field(key: "sequence_id", names: ["x-sequence-id", "sequence-id", "sid"])
        static let cache = Field("cache")
        static let template = Field("template", "tpl")
        static let email = Field("email", "x-e-mail", "e-mail", "mail", "e")
        static let call = Field("call")

        static let poll = Field("poll", "po")
        static let since = Field("since", "si")
        static let scheduled = Field("scheduled", "sched")
        static let id = Field("id")
    }

    private let request: HTTPRequest
    private let document: [String: String]

    /// `document` has the fields of a JSON body.
    init(_ request: HTTPRequest, document: [String: String] = [:]) {
        self.request = request
        self.document = document
    }

    /// A JSON body comes before headers, and headers before the query. An empty value counts as absent.
    @inline(__always)
    subscript(field: Field) -> String? {
        let isAbsent = document.isEmpty && request.query.isEmpty && request.headers.signature & field.signature == 0
        return isAbsent ? nil : value(of: field)
    }

    private func value(of field: Field) -> String? {
        if !document.isEmpty, let value = document[field.key] { return value }
        for name in field.names {
            guard let value = request.headers[name], !value.isEmpty else { continue }
            // Browsers and proxies send a Priority header of their own, such as "u=3, i" (RFC 9218).
            if name == "priority", value.hasPrefix("u=") || value == "i" { continue }
            return EncodedWords.decode(value)
        }
        guard !request.query.isEmpty else { return nil }
        return field.names.lazy.compactMap { request.query[$0]?.withoutOuterSpaces }.first { !$0.isEmpty }
    }

    func flag(_ field: Field) -> Bool? { self[field].map(Self.isTrue) }

    func list(_ field: Field) -> [String] {
        self[field]?.split(separator: ",").map { String($0).withoutOuterSpaces }.filter { !$0.isEmpty } ?? []
    }

    static func isTrue(_ text: String) -> Bool { ["1", "yes", "true"].contains(text.lowercased()) }
}
