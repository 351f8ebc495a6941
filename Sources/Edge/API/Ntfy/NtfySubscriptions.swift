import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinSettings
import TocsinUnicode

/// Subscribing as ntfy has it: `curl HOST/alerts,backups/json`.
@CoreActor
struct NtfySubscriptions {
    static let topicLimit = 100

    private struct Subject {
        var topics: [TopicState] = []
        var names: [TopicID: [String]] = [:]
        var escalationPriorities: [TopicID: Int] = [:]
    }

    private let services: Services
    private var messaging: Messaging { services.messaging }

    init(_ services: Services) { self.services = services }

    var routes: [Route] {
        [Route("GET", "/{topics}/auth", .user(.read, checkAccess), dialect: .ntfy)]
            + NtfyFormat.Framing.allCases.map { framing in
                Route(
                    "GET", "/{topics}/" + framing.rawValue, .user(.read) { try await subscribe($0, $1, in: framing) },
                    dialect: .ntfy)
            }
    }

    private func checkAccess(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        do {
            _ = try await subject(of: request, for: caller, remembersNames: true)
        } catch  where error.status == 404 {
            // The apps ask for another sign-in after a 403, and take a 404 for a server that needs none.
            throw Problem.forbidden(error.detail)
        }
        return .json(["success": true])
    }

    private func subscribe(_ request: Request, _ caller: Caller, in framing: NtfyFormat.Framing) async throws
        -> HTTPResponse
    {
        let parameters = NtfyParameters(request.http)
        let (isPoll, filter) = (parameters.flag(.poll) ?? false, try NtfyFilter(parameters))
        var since = try NtfySince(parameters[.since] ?? (isPoll ? "all" : "none"), now: services.node.time)
        if !isPoll { try services.streams.checkQuota(of: caller.user) }
        let subject = try await subject(of: request, for: caller, remembersNames: isPoll)
        guard framing != .ws || request.http.wantsWebSocket else {
            throw Problem.invalid("upgrade", "This route needs a WebSocket client. Others can read /json or /sse.")
        }
        let format = NtfyFormat(
            framing: framing, topicList: request.parameters[0], names: subject.names,
            escalationPriorities: subject.escalationPriorities, filter: filter,
            baseURL: services.baseURL(for: request.http),
            tickets: try? await messaging.acknowledgementTickets(for: caller))
        var bytes = isPoll ? [] : format.opening()
        // The iOS app asks for one message as soon as it is woken, so every replica is asked, and no log is read.
        if isPoll, since.start == .beginning, let id = filter.id, let message = try await message(id, in: subject) {
            let again = id == message.id ? nil : (id, Timestamp(milliseconds: services.node.time))
            format.write(message.json, in: message.topic, repeat: again, to: &bytes)
            since.start = nil
        }
        if case .after(let id) = since.start, let message = try await message(id, in: subject) {
            since.start = .after(messageID: message.id)
        }
        let playback = try await NtfyPlayback(
            messaging, for: caller.limited(to: subject.topics), topics: subject.topics, format: format,
            from: since.start, isPoll: isPoll, includesScheduled: parameters.flag(.scheduled) ?? false)
        bytes += try await playback.nextBatch()
        if isPoll, playback.isDone, framing != .ws {
            return HTTPResponse(status: 200, headers: framing.headers, body: bytes)
        }
        let start: @Sendable (ResponseStream) -> Void = { [bytes, streams = services.streams] stream in
            stream.write(bytes)
            Task { @CoreActor in await playback.play(on: stream, thenJoin: streams) }
        }
        return framing == .ws
            ? .webSocket(for: request.http, start: start) : .stream(headers: framing.headers, onOpen: start)
    }

    /// An app subscribes before anything is published, so a caller who may make topics makes them here.
    private func subject(of request: Request, for caller: Caller, remembersNames: Bool) async throws(Problem)
        -> Subject
    {
        let typed = request.parameters[0].split(separator: ",").map(String.init)
        guard (1...Self.topicLimit).contains(typed.count) else {
            throw .invalid("name", "Name from 1 to \(Self.topicLimit) topics, with commas between them.")
        }
        var subject = Subject()
        for name in typed {
            let topic =
                caller.scope == .full
                ? try await messaging.topics.findOrCreate(name, for: caller, needing: .reader).topic
                : try await messaging.topics.find(name, for: caller)
            subject.escalationPriorities[topic.id] = topic.topic.escalation?.priority
            if subject.names[topic.id] == nil { subject.topics.append(topic) }
            if subject.names[topic.id]?.contains(name) != true { subject.names[topic.id, default: []].append(name) }
            if remembersNames, services.settings.ntfy.upstreamURL != nil, name != topic.name {
                // A failure must not stop a read, and the app's next poll tries again.
                try? await Spellings(node: services.node, topics: messaging.topics).remember(
                    name, for: topic, by: caller)
            }
        }
        return subject
    }

    /// The message that an event was about.
    private func message(_ eventID: String, in subject: Subject) async throws(Problem) -> StoredMessage? {
        for id in NtfyEventID.messageIDs(behind: eventID) {
            for topic in subject.topics {
                do {
                    return try await messaging.history.message(id, in: topic)
                } catch {
                    guard error.status == 404 else { throw error }
                }
            }
        }
        return nil
    }
}
