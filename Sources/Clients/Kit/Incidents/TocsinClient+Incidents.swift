import TocsinModel

extension TocsinClient {
    /// Acts on incidents, at once here, and through the outbox for everybody else.
    ///
    /// Pass the incidents as the person saw them. An action that has to wait then covers nothing that got worse since.
    ///
    /// - Returns: One item for each 1,000 incidents. If a node refuses some incidents, the action still reaches the
    ///   others, and the item fails with those that were refused.
    /// - Throws: ``TocsinError/Kind/invalid`` for an action that no node would take.
    @discardableResult
    public func perform(_ action: IncidentAction, on incidents: [Incident]) throws -> [OutboxItem] {
        try action.validate()
        return try stride(from: 0, to: incidents.count, by: Incident.batchLimit).map { start in
            let batch = incidents[start...].prefix(Incident.batchLimit)
            let seen = batch.map { SeenIncident(id: $0.id, messageId: $0.messageId, acknowledgedAt: $0.acknowledgedAt) }
            return try enqueue(action, on: seen, in: incidents[start].topicId)
        }
    }

    /// For a notification's button. It needs neither the message nor its incident to be in the store.
    ///
    /// - Returns: Nil if the push is about no incident, and its message is acknowledged already.
    @discardableResult
    public func acknowledge(_ push: PushedMessage) throws -> OutboxItem? {
        guard let id = push.incidentID else { return try acknowledge(push.messageID, in: push.topicID) }
        return try enqueue(.acknowledge, on: [SeenIncident(id: id, messageId: push.messageID)], in: push.topicID)
    }

    /// Asks a node for an incident, with its timeline and the people who are paged next.
    public func incidentWithTimeline(_ id: String) async throws -> Incident {
        try await send(APIRequest("GET", "/incidents/" + id.percentEncoded()), in: session, expecting: Incident.self)
    }

    func enqueue(_ action: IncidentAction, on incidents: [SeenIncident], in topicID: String) throws -> OutboxItem {
        var item = OutboxItem(.acknowledge, topic: topicID)
        item.action = action
        item.incidents = incidents
        try write { try $0.add(item) }
        return item
    }

    /// Sends an item's action for each incident that it has yet to reach. If some are refused, only those stay in it.
    func deliver(_ action: IncidentAction, of item: inout OutboxItem) async throws {
        if try await deliverTogether(action, of: item) { return }
        var refused: [SeenIncident] = []
        var firstProblem: Problem?
        for seen in try store.unsentIncidents(of: item) {
            do {
                try await deliver(action, on: seen, of: item)
            } catch let error as TocsinError where error.kind == .refused {
                refused.append(seen)
                firstProblem = firstProblem ?? error.problem
            }
        }
        guard var problem = firstProblem else { return }
        if item.incidentIds.count > 1 {
            problem.detail += " It failed for \(refused.count) of \(item.incidentIds.count) incidents."
        }
        item.incidents = refused
        throw TocsinError(problem)
    }

    /// A request for many incidents cannot say what was seen, so it is made only while what was seen is still current.
    ///
    /// - Returns: Whether that has delivered the item.
    private func deliverTogether(_ action: IncidentAction, of item: OutboxItem) async throws -> Bool {
        guard action == .acknowledge || action == .resolve, item.incidentIds.count > 1, !item.hasWaited,
            try connection == .live || store.feed.caughtUpAt?.isRecent == true
        else { return false }
        let unsent = try store.unsentIncidents(of: item)
        let current = try unsent.compactMap { try store.incident($0.id) }
        guard !unsent.isEmpty, current.map(\.incident.messageId) == unsent.map(\.messageId) else { return false }
        let call = APIRequest("POST", "/incidents/" + action.route, json: ["ids": unsent.map(\.id)])
        do {
            let replies = try await send(call, in: session, expecting: Page<Incident>.self).items
            let versions = Dictionary(current.map { ($0.id, $0.version) }) { first, _ in first }
            try write { try $0.confirm(item, replies: replies, versions: versions) }
            return true
        } catch let error as TocsinError where error.kind == .refused {
            // One unknown incident makes a node refuse them all.
            return false
        }
    }

    private func deliver(_ action: IncidentAction, on seen: SeenIncident, of item: OutboxItem) async throws {
        var body = ActionBody(messageId: seen.messageId)
        switch action {
        case .acknowledge, .resolve: break
        case .unacknowledge: body.acknowledgedAt = seen.acknowledgedAt
        case .assign(let user): body.user = user
        case .note(let text): body.text = text
        case .snooze(let seconds):
            let waited = max(0, Timestamp.now.milliseconds - item.createdAt.milliseconds) / 1000
            guard waited < seconds else { return }
            body.seconds = max(seconds - Int(waited), IncidentAction.snoozeSeconds.lowerBound)
        }
        var call = APIRequest("POST", "/incidents/\(seen.id.percentEncoded())/\(action.route)", json: body)
        call.headers["Idempotency-Key"] = item.id + "-" + seen.id
        let versions = try store.incident(seen.id).map { [$0.id: $0.version] } ?? [:]
        let reply = try await send(call, in: session, expecting: Incident.self)
        try write { try $0.confirm(item, replies: [reply], versions: versions) }
    }
}

private struct ActionBody: Encodable {
    let messageId: String
    var acknowledgedAt: Timestamp?
    var seconds: Int?
    var user: String?
    var text: String?
}
