import TocsinModel

/// Silences are not in the store, so each of these calls needs a node.
extension TocsinClient {
    /// The topic's silences that have not ended.
    public func silences(in topicID: String) async throws -> [Silence] {
        var silences: [Silence] = []
        var next: String?
        repeat {
            let query = next.map { "?page=" + $0.percentEncoded() } ?? ""
            let call = APIRequest("GET", Self.silencesPath(of: topicID) + query)
            let page = try await send(call, in: session, expecting: Page<Silence>.self)
            silences += page.items
            next = page.next
        } while next != nil
        return silences
    }

    /// Holds back a topic's pushes for a time. What still fires at its end pages then. It needs the role publisher.
    @discardableResult
    public func addSilence(_ draft: SilenceDraft, to topicID: String) async throws -> Silence {
        let call = APIRequest("POST", Self.silencesPath(of: topicID), json: draft)
        return try await send(call, in: session, expecting: Silence.self)
    }

    /// Ends a silence now, or cancels one that has yet to start.
    public func endSilence(_ id: String, in topicID: String) async throws {
        try await send(APIRequest("DELETE", Self.silencesPath(of: topicID) + "/" + id.percentEncoded()), in: session)
    }

    private static func silencesPath(of topicID: String) -> String { "/topics/\(topicID.percentEncoded())/silences" }
}
