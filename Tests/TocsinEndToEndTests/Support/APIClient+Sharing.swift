import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

extension APIClient {
    func share(_ topic: String = "alerts", with user: String, as role: Role = .reader) async throws {
        try await perform(#"PUT /api/v1/topics/\#(topic)/members/\#(user) {"role": "\#(role.rawValue)"}"#)
    }

    @discardableResult
    func setAlias(_ alias: String, of topic: Topic) async throws -> Topic {
        try await send(#"PUT /api/v1/topics/\#(topic.id)/subscription {"alias": "\#(alias)"}"#).decoded()
    }
}

extension [Change] {
    /// What a client keeps of each topic.
    var latestTopics: [Topic] {
        Dictionary(grouping: filter { $0.kind == .topic }, by: \.id).sorted { $0.key < $1.key }.compactMap {
            if case .topic(let topic) = $0.value.max(by: { $0.version < $1.version })?.data { topic } else { nil }
        }
    }
}
