import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel

@testable import TocsinAccounts
@testable import TocsinDelivery
@testable import TocsinFeed
@testable import TocsinMonitoring
@testable import TocsinPaging
@testable import TocsinRecords
@testable import TocsinTopics

@CoreActor
struct TimeRuleTests {
    static let day = 86400

    @Test func aMessageDelayedByAYearComesOnTimeAndSurvivesARestart() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        var draft = MessageDraft(body: "renew the certificate")
        draft.delaySeconds = 365 * Self.day
        let publication = try await node.publish(draft, to: "chores", as: ann)
        try await node.restart(after: .seconds(100 * Self.day))
        await node.advance(seconds: 265 * Self.day - 10, step: .seconds(30 * Self.day))
        #expect(try await node.messages(in: "chores", for: ann).isEmpty)
        #expect(try await node.delays.all(in: "chores", for: ann).map(\.id) == [publication.id])

        await node.advance(seconds: 12)
        #expect(try await node.messages(in: "chores", for: ann).map(\.id) == [publication.id])
        #expect(try await node.delays.all(in: "chores", for: ann).isEmpty)
        #expect(node.alerts(to: "ann").map(\.message.body) == ["renew the certificate"])
    }

    @Test func aWaitingMessageIsReplacedByItsKeyAndCanBeCancelled() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        for (body, key) in [("first", "switch"), ("second", "switch"), ("cancelled", "other")] {
            var draft = MessageDraft(body: body, key: key)
            draft.delaySeconds = 10
            try await node.publish(draft, to: "jobs", as: ann)
            await node.advance(seconds: 4)
        }
        #expect(try await node.delays.cancel("other", in: "jobs", by: ann, copies: CopyCount()))
        #expect(try await node.messages(in: "jobs", for: ann).isEmpty)
        await node.advance(seconds: 20)
        #expect(try await node.messages(in: "jobs", for: ann).map(\.body) == ["second"])
        #expect(try await !node.delays.cancel("switch", in: "jobs", by: ann, copies: CopyCount()))
    }

    @Test func aDelayedMessageReachesALaterCursorUnlessOneWithItsKeyOvertakesIt() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        for key in ["kept", "overtaken"] {
            var draft = MessageDraft(body: key, key: key)
            draft.delaySeconds = 10
            try await node.publish(draft, to: "jobs", as: ann)
        }
        try await node.publish(MessageDraft(body: "now", key: "overtaken"), to: "jobs", as: ann)
        let position = try await node.feed.end(for: ann)
        await node.advance(seconds: 12)
        let messages = try await node.messages(in: "jobs", for: ann)
        #expect(messages.map(\.body) == ["now", "kept"])
        #expect(try await node.feed.page(for: ann, from: position, limit: 100).changes.map(\.id) == [messages.last?.id])
    }

    @Test func aMessageExpiresWithItsTopicsRetentionAndLeavesAGap() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        try await node.publish(MessageDraft(body: "seen"), to: "logs", as: ann)
        let position = try await node.feed.end(for: ann)
        try await node.publish(MessageDraft(body: "missed"), to: "logs", as: ann)
        await node.advance(seconds: 90 * Self.day - 1, step: .seconds(30 * Self.day))
        #expect(try await node.messages(in: "logs", for: ann).count == 2)

        await node.advance(seconds: 30)
        #expect(try await node.messages(in: "logs", for: ann).isEmpty)
        let page = try await node.feed.page(for: ann, from: position, limit: 100)
        #expect(page.hasGap && page.changes.isEmpty)
    }

    @Test func aTokenExpiresAndPassesItsExpiryOn() async throws {
        let node = try await LoneNode()
        func token(of caller: Caller, lifetime: Int64?) async throws -> String {
            let made = try await node.tokens.create(
                for: AccountAccess(caller), label: "", scope: .full, topics: nil, lifetimeSeconds: lifetime,
                copies: CopyCount())
            return try #require(made.token)
        }
        let parent = try await token(of: try await node.user("ann"), lifetime: 3600)
        guard case .user(let caller) = try node.authenticator.principal(forToken: parent) else {
            Issue.record("The token was refused")
            return
        }
        let child = try await token(of: caller, lifetime: nil)
        await node.advance(seconds: 3599, step: .seconds(600))
        #expect(try node.authenticator.principal(forToken: child) != nil)
        await node.advance(seconds: 1)
        for secret in [parent, child] {
            #expect(
                #expect(throws: Problem.self) { try node.authenticator.principal(forToken: secret) }?.code
                    == "token_expired")
        }
    }

    @Test func aCheckGoesDownAfterItsGraceAndComesUpWithAPing() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        _ = try await node.topics.create(TopicChanges(name: "jobs"), for: ann, copies: CopyCount())
        try await node.checks.save(
            CheckSettings(periodSeconds: 30, graceSeconds: 5), named: "backup", in: "jobs", by: ann, copies: CopyCount()
        )
        await node.advance(seconds: 34)
        #expect(node.alerts(to: "ann").isEmpty)
        await node.advance(seconds: 2)
        try await node.checks.take(Ping(.success), named: "backup", in: nil, from: ann, copies: CopyCount())
        await node.advance(seconds: 2)
        #expect(node.alerts(to: "ann").map(\.message.title) == ["backup is down", "backup is up"])
    }
}
