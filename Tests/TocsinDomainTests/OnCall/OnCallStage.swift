import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// A lone node with the team `ops`, which has the topic `alerts`. The manager is max, and ann, bob and cy are readers.
///
/// Its clock starts on Friday 15 January 2027, at 08:00 in UTC.
@CoreActor
struct OnCallStage {
    let node: LoneNode
    let team: TeamAccess
    private var people: [String: Caller] = [:]
    private let max: Caller

    init() async throws {
        node = try await LoneNode()
        max = try await node.user("max")
        var roles = [max: Role.manager]
        for name in ["ann", "bob", "cy"] {
            let caller = try await node.user(name)
            people[name] = caller
            roles[caller] = .reader
        }
        team = try await node.team("ops", members: roles)
        _ = try await node.topics.findOrCreate("alerts", for: Caller(actingFor: team.id.owner), toDo: .publish)
    }

    subscript(name: String) -> Caller { people[name] ?? max }

    var schedules: Schedules { node.paging.onCall.schedules }

    /// Reads a day of January and a time in UTC, such as `15T09:00`.
    static func time(_ text: String) -> Timestamp {
        Timestamp(parsing: "2027-01-\(text):00Z") ?? Timestamp(milliseconds: 0)
    }

    /// Passes a long time in one step, and then a few seconds.
    func jump(to text: String) async {
        let length = Duration.milliseconds(Self.time(text).milliseconds - node.clock.now.wallTime)
        await node.clock.advance(by: length, step: length)
        await node.advance(seconds: 5)
    }

    /// A schedule of one layer in UTC.
    @discardableResult
    func put(
        _ users: [String], named name: String = "primary", start: String = "2027-01-11T09:00", every: String = "7d",
        only: [ScheduleSettings.Window]? = nil, from: String? = nil
    ) async throws -> OnCallSchedule {
        let settings = ScheduleSettings(
            timeZone: "UTC", layers: [.init(users: users, start: start, every: every, only: only)])
        let saved = try await schedules.save(
            settings, named: name, in: "ops", from: from.map(Self.time), by: max, copies: CopyCount())
        await node.advance(seconds: 3)
        return saved
    }

    @discardableResult
    func override(_ user: String, from start: String, to end: String) async throws -> ShiftOverride {
        let draft = OverrideDraft(user: user, start: Self.time(start), end: Self.time(end))
        let made = try await schedules.createOverride(
            draft, of: "primary", in: "ops", by: self["cy"], copies: CopyCount())
        await node.advance(seconds: 3)
        return made
    }

    /// A step's target is a user, or a schedule after an `@`.
    func escalate(
        _ steps: KeyValuePairs<Int, String>, startOver: EscalationRule.StartOver? = nil, paging: PagingRule? = nil
    ) async throws {
        var rule = EscalationRule(
            steps: steps.map { seconds, target in
                target.hasPrefix("@")
                    ? .init(afterSeconds: seconds, users: [], schedules: [String(target.dropFirst())])
                    : .init(afterSeconds: seconds, users: [target])
            })
        rule.startOver = startOver
        var changes = TopicChanges()
        changes.escalation = rule
        changes.paging = .some(paging)
        _ = try await node.topics.update("alerts", with: changes, by: max, copies: CopyCount())
    }

    /// Each is a name, and the day and the time at which the shift starts.
    func shifts(until end: String) throws -> [String] {
        try schedules.shifts(of: "primary", in: "ops", from: Self.time("01T00:00"), to: Self.time(end), for: max).map {
            "\($0.user.name) \($0.start.description.dropFirst(8).prefix(8))"
        }
    }

    /// Returns the id of the incident.
    @discardableResult
    func fire(_ key: String) async throws -> String {
        let publication = try await node.publish(.firing(key, priority: 4), to: "alerts", as: max)
        await node.advance(seconds: 2)
        return try #require(try JSON.decode(Message.self, from: publication.json).incidentId)
    }

    /// Those whom an incident has been pushed to, once for each push.
    func paged(for key: String) -> [String] {
        node.provider.sent.filter { $0.alert?.message.key == key }.map(\.push.device.token)
    }

    func timeline(_ id: String) async throws -> [String] {
        try await (node.incidents.incident(id, for: max).timeline ?? []).map { "\($0.event) \($0.text ?? "")" }
    }

    /// The notices that somebody has been pushed whose titles have some words.
    func notices(to name: String, about words: String) -> [Message] {
        node.alerts(to: name).map(\.message).filter { $0.tags.contains("on-call") && $0.title.contains(words) }
    }

    func signOutDevice(of name: String) async throws {
        try await node.devices.signOut(token: name, of: AccountAccess(self[name]), copies: CopyCount())
        await node.advance(seconds: 3)
    }
}
