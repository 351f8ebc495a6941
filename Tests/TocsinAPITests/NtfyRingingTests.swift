import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinFeed
import TocsinHTTP
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

@testable import TocsinAPI

@CoreActor
struct NtfyRingingTests {
    private struct Event: Decodable {
        struct Action: Decodable {
            let url: String
        }

        let event: String
        let title: String?
        let message: String?
        let priority: Int?
        let actions: [Action]?

        var ticket: String? { actions?.first.map { String($0.url.dropFirst(NtfyRoutes.acknowledgePath.count)) } }
    }

    /// One user's stream of one topic, which is read as the hub reads it.
    @CoreActor
    private final class Stream {
        private let node: LoneNode
        private let caller: Caller
        private let topic: TopicState
        private let format: NtfyFormat
        private var position: FeedPosition
        private var folder = RepeatFolder()

        init(of topic: TopicID, for caller: Caller, at node: LoneNode) async throws {
            self.node = node
            self.caller = caller
            self.topic = try await node.topics.find(topic.description, for: caller, toDo: .read)
            let request = HTTPRequest(method: "GET", path: [], headers: HTTPHeaders([]), body: [])
            format = NtfyFormat(
                framing: .json, topicList: "alerts", names: [topic: ["alerts"]],
                filter: try NtfyFilter(NtfyParameters(request)), baseURL: "",
                tickets: try await node.acknowledgements.tickets(for: caller))
            position = try await node.feed.end(for: caller)
        }

        /// The messages and repeats since the last call.
        func next() async throws -> [Event] {
            var page = try await node.feed.page(for: caller, from: position, limit: 500, withRepeats: true)
            position = page.position
            folder.fold(&page, at: node.records.time)
            return try Self.events(in: format.body(of: page, for: caller.user))
        }

        func replay() async throws -> [Event] {
            var bytes: [UInt8] = []
            for message in try await node.history.replay(of: [topic], from: .beginning).next() {
                format.write(message, for: caller.user, in: topic, to: &bytes)
            }
            return try Self.events(in: bytes)
        }

        private static func events(in bytes: [UInt8]) throws -> [Event] {
            try bytes.split(separator: UInt8(ascii: "\n")).map { try JSON.decode(Event.self, from: Array($0)) }
                .filter { $0.event == "message" }
        }
    }

    private let node: LoneNode
    private let ann: Caller
    private let topic: TopicID
    private let stream: Stream

    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann")
        topic = try await node.topics.create(TopicChanges(name: "alerts"), for: ann, copies: CopyCount()).id
        stream = try await Stream(of: topic, for: ann, at: node)
    }

    @Test func whatFollowsAnAnswerAppearsWithoutASoundLiveAndInAReplay() async throws {
        try await fire("db")
        let first = try await stream.next()
        try await press(first.first)
        try await fire("db")
        try await publish(MessageDraft(title: "up", priority: 4, key: "db", state: .resolved))
        try await publish(MessageDraft(title: "plain", priority: 4))
        for events in [first + (try await stream.next()), try await stream.replay()] {
            #expect(events.map(\.priority) == [5, 2, 2, 4])
            #expect(events.map { $0.ticket != nil } == [true, true, false, false])
        }
    }

    @Test func theButtonOfAnEarlierIncidentLeavesTheNextOnePaging() async throws {
        try await fire("db")
        try await publish(MessageDraft(title: "up", key: "db", state: .resolved))
        try await fire("db")
        try await press(try await stream.next().first)
        await node.advance(seconds: 15)
        #expect(try await stream.next().map(\.priority) == [5])
    }

    @Test func aSilencedMessageIsQuietAndAnUnsubscribedReaderHearsMessagesButNoRepeats() async throws {
        // Somebody else is paged, so the page is not reported as reaching nobody.
        let bob = try await node.user("bob")
        _ = try await node.members.grant(.reader, to: "bob", in: "alerts", by: ann, copies: CopyCount())
        _ = try await node.members.setSubscribed(true, to: topic.description, for: bob, copies: CopyCount())
        _ = try await node.members.setSubscribed(false, to: "alerts", for: ann, copies: CopyCount())
        try await fire("db")
        await node.advance(seconds: 20)
        #expect(try await stream.next().map(\.priority) == [5])
        let silence = SilenceDraft(end: Timestamp(milliseconds: node.records.time + 60_000))
        _ = try await node.silences.create(silence, in: "alerts", by: ann, copies: CopyCount())
        try await publish(MessageDraft(title: "planned", priority: 4))
        #expect(try await stream.next().map(\.priority) == [2])
    }

    @Test func aStreamRingsFromItsUsersStepOnAndAReportOnlyForManagers() async throws {
        let bob = try await node.user("bob")
        _ = try await node.members.grant(.reader, to: "bob", in: "alerts", by: ann, copies: CopyCount())
        let bobs = try await Stream(of: topic, for: bob, at: node)
        // The rule is younger than the stream.
        var changes = TopicChanges()
        changes.escalation = EscalationRule(steps: [.init(afterSeconds: 10, users: ["bob"])])
        _ = try await node.topics.update("alerts", with: changes, by: ann, copies: CopyCount())
        try await publish(MessageDraft(title: "down", priority: 4, key: "db", state: .firing))
        #expect(try await stream.next().map(\.priority) == [4])
        await node.advance(seconds: 12)
        #expect(try await bobs.next().map(\.priority) == [2, 4])

        await node.advance(seconds: 310, step: .seconds(1))
        #expect(try await stream.next().map { "\($0.title ?? "") \($0.priority ?? 0)" } == ["Nobody answered: down 4"])
        #expect(try await bobs.next().map(\.priority) == [2])
    }

    @Test(arguments: [false, true]) func somebodyWithOnlyTheAppCanBePagedWhileItKeepsInTouch(hasLapsed: Bool)
        async throws
    {
        let bob = try await node.user("bob", hasDevice: false)
        _ = try await node.members.grant(.reader, to: "bob", in: "alerts", by: ann, copies: CopyCount())
        var changes = TopicChanges()
        changes.escalation = EscalationRule(steps: [
            .init(afterSeconds: 0, users: ["bob"]), .init(afterSeconds: 600, users: ["ann"]),
        ])
        _ = try await node.topics.update("alerts", with: changes, by: ann, copies: CopyCount())
        try await node.paging.listeners.note(bob, listeningTo: [topic], for: .seconds(10))
        if hasLapsed { await node.advance(seconds: 11) }
        try await publish(MessageDraft(title: "down", priority: 4, key: "db", state: .firing))
        #expect(node.alerts(to: "ann").map(\.message.title) == (hasLapsed ? ["down"] : []))
    }

    @Test func onlyAnAppThatWouldRingCountsAsListening() throws {
        #expect(NtfyApp(userAgent: "curl/8.5.0") == nil && NtfyApp(userAgent: "ntfy/2.21.0") == nil)
        let android = try #require(NtfyApp(userAgent: "ntfy/1.16.0 (fdroid; Android 14; SDK 34)"))
        #expect(android.listeningTime(isPoll: false, wasListening: false, canBeWoken: false) != nil)
        #expect(android.listeningTime(isPoll: true, wasListening: true, canBeWoken: false) != nil)
        #expect(android.listeningTime(isPoll: true, wasListening: false, canBeWoken: true) == nil)
        let iOS = try #require(NtfyApp(userAgent: "ntfy/1.3 (build 4; iOS 17.5)"))
        #expect(iOS.listeningTime(isPoll: true, wasListening: false, canBeWoken: true) != nil)
        #expect(iOS.listeningTime(isPoll: true, wasListening: true, canBeWoken: false) == nil)
    }

    @Test func aStormOfRepeatsIsOneSummaryInEachIntervalUntilItIsAnswered() async throws {
        for number in 0..<20 { try await publish(draft("db\(number)"), waits: false) }
        let messages = try await stream.next()
        await node.advance(seconds: 16)
        #expect(try await stream.next().count == Storm.firstFew + 1)
        await node.advance(seconds: 15)
        #expect(try await stream.next().map(\.title) == ["At least 20 incidents are open"])

        for message in messages.dropFirst() { try await press(message) }
        await node.advance(seconds: 15)
        #expect(try await stream.next().map(\.message) == ["db0"])
    }

    @Test func aStormWakesTheIOSAppOnceInEachInterval() async throws {
        for number in 0..<20 { try await publish(draft("db\(number)"), waits: false) }
        await node.advance(seconds: 16)
        let feed = try await node.feed.page(for: ann, from: .start, limit: 500, withRepeats: true)
        var storms = WakeStorms()
        let counts = [0, 15_000].map { time in feed.repeats.count { storms.admits($0.page, at: Int64(time)) } }
        #expect(feed.repeats.count == 20 && counts == [Storm.firstFew + 1, 1])
    }

    @Test func aPageWhoseMessageHasExpiredRingsWithItsTitleAndCanBeAcknowledged() async throws {
        var changes = TopicChanges()
        changes.retentionSeconds = 5
        changes.escalation = EscalationRule(steps: [.init(afterSeconds: 60, users: ["ann"])])
        _ = try await node.topics.update("alerts", with: changes, by: ann, copies: CopyCount())
        let sent = try await publish(MessageDraft(title: "down", body: "since noon", priority: 4, state: .firing))
        _ = try await stream.next()
        await node.advance(seconds: 62)
        let events = try await stream.next()
        #expect(events.map(\.message) == ["down"] && events.map(\.priority) == [4])
        try await press(events.first)
        #expect(try await node.incidents.incident(try #require(sent.incidentId), for: ann).state == .acknowledged)
    }

    private func draft(_ key: String) -> MessageDraft {
        MessageDraft(title: key, priority: 5, key: key, state: .firing, repeatSeconds: 15)
    }

    private func fire(_ key: String) async throws { try await publish(draft(key)) }

    @discardableResult
    private func publish(_ draft: MessageDraft, waits: Bool = true) async throws -> Message {
        let publication = try await node.publish(draft, to: "alerts", as: ann)
        if waits { await node.advance(seconds: 1) }
        return try JSON.decode(Message.self, from: publication.json)
    }

    private func press(_ event: Event?) async throws {
        _ = try await node.acknowledgements.acknowledge(ticket: try #require(event?.ticket), copies: CopyCount())
    }
}
