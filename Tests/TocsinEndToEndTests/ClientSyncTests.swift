import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinKit

@CoreActor
struct ClientSyncTests {
    @Test func aSilentNodeIsLeftForTheNext() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            var options = TocsinClient.Options()
            options.streamTimeout = .seconds(2)
            let client = try await rig.device(of: alice, options: options)
            try await client.running {
                try await client.waitUntil(.live)
                rig.nodes[0].freeze()
                defer { rig.nodes[0].thaw() }
                try await alice.on(rig.nodes[1]).publish("while frozen")
                try await client.waitForBodies(["while frozen"])
            }
            #expect(await client.connection == .stopped)
        }
    }

    @Test func theConnectionStateFollowsAnOutageAndARevocation() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let token = try await alice.createToken(scope: .full)
            let client = try await rig.device(of: alice.with(token: token.token))
            try await client.running {
                var seen: [ConnectionState] = []
                let observer = Task { for await state in client.observeConnection() { seen.append(state) } }
                defer { observer.cancel() }
                try await client.waitUntil(.live)
                try await rig.killAll()
                try await Wait.until("it is offline") { if case .offline = seen.last { true } else { false } }
                try await client.publish(MessageDraft(body: "queued"), to: "alerts")
                try await rig.nodes[0].start()
                try await client.waitForBodies(["queued"])

                try await alice.perform("DELETE /api/v1/tokens/\(token.id)")
                try await Wait.until("it is refused") { if case .unauthorized = seen.last { true } else { false } }
                try await client.publish(MessageDraft(body: "kept"), to: "alerts")
                try await client.signIn(to: rig.urls, token: alice.token ?? "")
                try await client.waitForBodies(["queued", "kept"])
            }
        }
    }

    @Test func sharingAndRevokingAddAndDropTheTopicWithoutPresentingHistory() async throws {
        try await Rig.run { rig in
            let (alice, bob, tray) = (try await rig.user(), try await rig.user("bob"), Tray())
            try await alice.createTopic("alerts")
            try await bob.createTopic("alerts")
            try await alice.publish("history")
            let client = try await rig.device(of: bob, options: .init(presenter: tray))
            try await client.running {
                try await bob.publish("own")
                try await client.waitForBodies(["own"])
                try await alice.share(with: "bob")
                try await client.waitForBodies(["history", "own"])
                try await alice.publish("shared")
                try await Wait.until("both are presented") { tray.now.presented.count == 2 }
                #expect(try await client.fetch(.topic("ALERTS"))?.latest?.body == "own")
                try await alice.perform("DELETE /api/v1/topics/alerts/members/bob")
                try await client.waitForBodies(["own"])
                try await bob.perform("DELETE /api/v1/topics/alerts")
                try await Wait.until("nothing is left") {
                    try await client.fetch(.topics).isEmpty && tray.now.badge == 0
                }
            }
            #expect(tray.now.presented == ["own", "shared"])
        }
    }

    @Test func aSyncEndsAtItsDeadlineAndKeepsWhatItGot() async throws {
        try await Rig.run(arguments: ["--rate-limit", "0"]) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            // A page ends at 1 MiB.
            for _ in 0..<8 { try await alice.publish(String(repeating: "x", count: 250_000)) }
            let requests = Counter()
            let client = try TocsinClient(
                storeAt: nil,
                options: .init { [token = alice.token ?? ""] _ in
                    if await requests.next() == 3 { try await Task.sleep(for: .seconds(3600)) }
                    return token
                })
            try await client.signIn(to: rig.urls)
            var first = SyncResult?.none
            try await Wait.until("a page has come in time") {
                first = try await client.sync(within: .seconds(3))
                return try await client.fetch(.unreadCount) > 0
            }
            #expect(first?.isComplete == false)
            #expect((1..<8).contains(try await client.fetch(.unreadCount)))
            let rest = try await client.sync()
            #expect(rest.isComplete && rest.changeCount < 8)
            #expect(try await client.fetch(.unreadCount) == 8)
        }
    }

    @Test func messagesThatExpiredUnseenAreReportedAsAGap() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts", retentionSeconds: 1)
            try await alice.publish("seen")
            let client = try await rig.device(of: alice)
            try await alice.publish("unseen")
            try await Wait.until("both have expired") { try await alice.bodies().isEmpty }
            try await client.sync()
            #expect(try await client.bodies().isEmpty)
            #expect(try await client.fetch(.syncStatus).gapAt != nil)
            try await client.dismissGap()
            #expect(try await client.fetch(.syncStatus).gapAt == nil)
        }
    }

    @Test func whatIsNoNodeIsPassedOverAndRefusesNothing() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let impostors = """
                location /portal/ { default_type text/html; return 200 '<h1>Sign in to the train</h1>'; }
                location /json/ { default_type application/json; return 200 '{}'; }
                location /moved/ { rewrite ^/moved(.*)$ \(alice.url)$1 redirect; }
                location /denied/ { return 403; }
                """
            try await Nginx.run(impostors, in: rig) { proxy in
                let client = try await rig.device(of: alice)
                let wrong =
                    ["portal", "json", "moved", "denied", "absent"].map { "\(proxy)/\($0)" } + [alice.url + "/x/y"]
                try await client.setNodes(NodeAddress.list(wrong.joined(separator: ",")))
                let item = try await client.publish(MessageDraft(body: "through"), to: "alerts")
                let error = await #expect(throws: TocsinError.self) { try await client.sync() }
                #expect(error?.kind == .unreachable && error?.description.contains("\(proxy)/portal") == true)
                #expect(try await client.outboxItem(item.id)?.state == .waiting)
                try await client.setNodes(NodeAddress.list((wrong + [alice.url]).joined(separator: " ")))
                try await client.sync()
                #expect(try await client.bodies() == ["through"])
            }
        }
    }

    @Test func unreachableReplicasShowAsIncompleteUntilTheyReturn() async throws {
        try await Rig.run(nodes: 2, arguments: ["--replicas", "1"]) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.publish("held by one")
            let holder = try await rig.dispatchOwner(ofTopic: topic.id)
            let client = try await rig.device(of: alice)
            try await holder.kill()
            try await Wait.until("a sync is incomplete") { try await !client.sync().isComplete }
            try await client.running {
                try await client.waitUntil(.incomplete)
                #expect(try await client.bodies() == ["held by one"])
                try await holder.start()
                try await client.waitUntil(.live)
            }
        }
    }
}

actor Counter {
    private(set) var count = 0

    func next() -> Int {
        count += 1
        return count
    }
}
