import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct WebSocketTests {
    @Test func aCursorResumesOnAnotherNodeAndRevocationEndsTheSocket() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            _ = try await alice.createTopic("alerts")
            let token = try await alice.createToken(scope: .read)
            let reader = alice.with(token: token.token)
            try await alice.publish("before")

            let first = try await WebSocketListener(reader.on(rig.nodes[1]), in: rig)
            let opening = try #require(first.pages.first)
            #expect(opening == SyncPage(cursor: opening.cursor) && !opening.cursor.isEmpty)
            let long = String(repeating: "é", count: 50_000)
            try await alice.publish(long)
            try await first.waitFor(long)
            try await rig.nodes[1].stop()
            #expect(try await first.ending() == "closed 1001")
            #expect(first.bodies == [long])

            try await alice.publish("missed")
            let second = try await WebSocketListener(reader, cursor: first.pages.last?.cursor, in: rig)
            try await second.waitFor("missed")
            #expect(second.bodies == ["missed"] && !second.pages.contains(where: \.reset))

            try await rig.nodes[1].start()
            try await rig.cluster.waitUntilSettled()
            try await alice.on(rig.nodes[1]).perform("DELETE /api/v1/tokens/\(token.id)")
            #expect(try await second.ending() == "closed 1000")
            #expect(try await WebSocketListener(reader, in: rig).ending() == "refused 401")
            #expect(!rig.nodes.contains { $0.log.contains(reader.token ?? "") })
        }
    }

    @Test func onlyTheStreamTakesATokenInItsURL() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let query = "?access_token=\(alice.token ?? "")"
            let page = alice.with(token: nil)
            #expect(try await page.send("HEAD", "/api/v1/stream" + query).status == 200)
            try await page.expectRefusal(401, "GET /api/v1/sync" + query, "GET /api/v1/stream?access_token=")
        }
    }
}
