import TocsinModel

extension NodeClient {
    /// The one topic that a reference means, or without one all the caller's topics.
    func topics(named reference: String?) async throws -> [Topic] {
        guard let reference else { return try await items(at: "/api/v1/topics") }
        let topic: Topic = try await json("GET", "/api/v1/topics/" + reference.percentEncoded())
        return [topic]
    }
}

extension [Topic] {
    /// What the user calls a topic. One that is not among these goes by its id.
    func name(of id: String) -> String { first { $0.id == id }.map { $0.alias ?? $0.name } ?? id }
}
