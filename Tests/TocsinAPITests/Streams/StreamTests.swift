import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinFeed
import TocsinInMemory
import TocsinModel
import TocsinRecords
import TocsinTopics

@testable import TocsinAPI

@CoreActor
struct StreamTests {
    private let node: LoneNode
    private let ann: Caller
    private let long = String(repeating: "x", count: 20_000)

    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann", hasDevice: false)
        try await publish("first")
    }

    @Test func membersShareOneTailWhichEndsAfterThem() async throws {
        let hub = StreamHub(node.domain)
        var streams: [TestStream] = []
        for name in ["bob", "cal", "dee"] { streams.append(try await TestStream(for: try await member(name), at: hub)) }
        for body in ["one", "two"] { try await publish(body) }
        try await node.publish(MessageDraft(body: "private"), to: "other", as: ann)
        await node.advance(seconds: 21)
        for stream in streams { #expect(try stream.bodies == ["one", "two"] && stream.lines.last == ": keep-alive") }
        // Each member has another for their own records.
        #expect(node.live.tailCount == 4)

        for stream in streams { stream.abort() }
        await node.advance(seconds: 22)
        #expect(node.live.tailCount == 0 && hub.count == 0)
    }

    @Test func aStalledStreamIsGivenNoMoreAndHoldsUpNobodyAndThenGetsEverything() async throws {
        let hub = StreamHub(node.domain)
        let stalled = try await TestStream(for: ann, at: hub, isStalled: true)
        let healthy = try await TestStream(for: ann, at: hub)
        let bodies = (0..<30).map { "\($0)" + long }
        for body in bodies { try await publish(body) }
        await node.advance(seconds: 1)
        #expect(try healthy.bodies == bodies)
        #expect(stalled.backlogByteCount < FeedStream.backlogByteLimit + 21_000)

        stalled.setStalled(false)
        await node.advance(seconds: 1)
        #expect(try stalled.bodies == bodies && hub.memory.byteCount == 0)
    }

    @Test func streamsOnOldCursorsHoldNoMoreThanTheirUsersAndTheNodesShare() async throws {
        var limits = StreamMemory.Limits()
        limits.pageBytes = 100_000
        limits.userBytes = 800_000
        limits.nodeBytes = 2_000_000
        let hub = StreamHub(node.domain, limits: limits)
        var readers: [(caller: Caller, cursor: String)] = []
        for name in ["bob", "cal", "dee", "eve", "fay"] {
            let caller = try await member(name)
            readers.append((caller, try await node.domain.pull(for: caller).cursor))
        }
        for _ in 0..<4 { try await publish(long) }
        var stalled: [TestStream] = []
        func held() -> Int { stalled.reduce(0) { $0 + $1.backlogByteCount } }

        for (index, reader) in readers.dropLast().enumerated() {
            for _ in 0..<10 {
                stalled.append(try await TestStream(for: reader.caller, at: hub, from: reader.cursor, isStalled: true))
            }
            await node.advance(seconds: 0)
            let limit = index == 0 ? limits.userBytes : limits.nodeBytes
            #expect(held() > 0 && held() <= limit / 2 + limits.pageBytes)
        }
        let healthy = try await TestStream(for: readers[4].caller, at: hub, from: readers[4].cursor)
        for _ in 0..<8 {
            await node.advance(seconds: 1)
            #expect(held() <= limits.nodeBytes / 2 + limits.pageBytes)
        }
        #expect(try healthy.bodies.count == 4 && stalled.contains(where: \.isClosed))

        for stream in stalled { stream.abort() }
        await node.advance(seconds: 1)
        #expect(hub.memory.byteCount == 0)
    }

    @Test func aMemberWhoIsRemovedIsToldToDropTheTopicAndGetsNoMoreOfIt() async throws {
        let stream = try await TestStream(for: try await member("bob"), at: StreamHub(node.domain))
        try await node.members.revoke("bob", from: "alerts", by: ann, copies: CopyCount())
        try await publish("secret")
        await node.advance(seconds: 1)
        #expect(try stream.changes.map(\.deleted) == [true] && stream.notices == [] && !stream.isClosed)
    }

    @Test func aStreamWhoseUserIsDeletedEndsThoughItIsStalled() async throws {
        let stream = try await TestStream(for: try await member("bob"), at: StreamHub(node.domain), isStalled: true)
        for _ in 0..<20 { try await publish(long) }
        try await node.users.delete("bob", by: try node.domain.operator, copies: CopyCount())
        #expect(stream.isClosed)
    }

    private func member(_ name: String) async throws -> Caller {
        let caller = try await node.user(name, hasDevice: false)
        _ = try await node.members.grant(.reader, to: name, in: "alerts", by: ann, copies: CopyCount())
        return caller
    }

    private func publish(_ body: String) async throws {
        try await node.publish(MessageDraft(body: body), to: "alerts", as: ann)
    }
}
