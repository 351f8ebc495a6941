import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication

@CoreActor
struct MessageSenderTests {
    @Test func aMessageNamesItsSenderWhicheverWayItIsStored() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        let cron = try node.caller(showing: try await node.token(labelled: "cron", of: ann).token)
        var delayed = MessageDraft(body: "later")
        delayed.delaySeconds = 5
        for draft in [MessageDraft(body: "plain"), .firing("db"), delayed] {
            try await node.publish(draft, to: "ops", as: cron)
        }
        try await node.restart()
        await node.advance(seconds: 10)
        let senders = try await node.messages(in: "ops", for: ann).map(\.sender)
        #expect(senders == Array(repeating: MessageSender(name: "ann", token: "cron"), count: 3))
    }

    @Test func aRetryWithAnotherTokenIsStillTheSameMessage() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        let unlabelled = try await node.token(labelled: "", of: ann)
        var ids: Set<String> = []
        for token in [unlabelled, try await node.token(labelled: "other", of: ann)] {
            let caller = try node.caller(showing: token.token)
            ids.insert(
                try await node.publish(MessageDraft(body: "x"), to: "ops", as: caller, repeatKey: .lasting("k")).id)
        }
        #expect(ids.count == 1)
        #expect(try await node.messages(in: "ops", for: ann).map(\.sender?.token) == [unlabelled.id])
    }

    @Test func aTokensLastUseIsSavedOnceAnHourAndOutlastsARestart() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        let tokens = [try await node.token(labelled: "busy", of: ann), try await node.token(labelled: "idle", of: ann)]
        var saveCount = 0
        node.records.observe(Kinds.tokenUse) { _ in saveCount += 1 }
        var lastUse: UnixMilliseconds = 0
        for _ in 0..<20 {
            lastUse = node.records.time
            _ = try node.caller(showing: tokens[0].token)
            await node.advance(seconds: 61, step: .seconds(61))
        }
        let expected = [Timestamp(milliseconds: lastUse), nil]
        #expect(try await node.tokens.uses.adding(to: tokens).map(\.lastUsedAt) == expected)
        #expect(saveCount == 1)

        await node.advance(seconds: 3 * 3600, step: .seconds(1800))
        try await node.restart()
        #expect(try await node.tokens.uses.adding(to: tokens).map(\.lastUsedAt) == expected)
        #expect(saveCount == 2)
    }
}
