import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinKit

@CoreActor
struct ClientAccountTests {
    private func kind(of work: @CoreActor () async throws -> Void) async -> TocsinError.Kind? {
        await #expect(throws: TocsinError.self) { try await work() }?.kind
    }

    @Test func signingOutDeregistersAndWipesAlsoWhenNoNodeAnswers() async throws {
        try await Rig.run { rig in
            let (alice, tray) = (try await rig.user(password: "correct horse"), Tray())
            try await rig.admin.createUser("bob", password: "battery staple")
            try await alice.createTopic("alerts")
            let folder = URL(filePath: rig.newPath())
            let client = try TocsinClient(storeAt: folder.appending(path: "db"), options: .init(presenter: tray))
            #expect(await kind { try await client.publish(MessageDraft(body: "x"), to: "alerts") } == .signedOut)
            #expect(
                await kind { try await client.signIn(to: rig.urls, name: "alice", password: "no") } == .unauthorized)
            try await client.signIn(to: rig.urls, name: "Alice", password: "correct horse")
            try await alice.publish("a confidential text")
            try await client.sync()
            try await client.register(DeviceRegistration(platform: .webhook, token: rig.webhooks.url(of: "phone")))
            #expect(
                await kind { try await client.signIn(to: rig.urls, name: "bob", password: "battery staple") }
                    == .invalid)
            #expect(try await alice.devices().count == 1 && tray.now.visible.count == 1)

            try await rig.killAll()
            try await client.publish(MessageDraft(body: "a confidential draft"), to: "alerts")
            #expect(await kind { try await client.signOut() } == .invalid)
            #expect(try await client.signOut(discardingOutbox: true) == false)
            #expect(try await client.fetch(.account) == nil && tray.now.visible.isEmpty && tray.now.badge == 0)
            for name in try FileManager.default.contentsOfDirectory(atPath: folder.path) {
                let file = folder.appending(path: name).path
                #expect(
                    try await rig.execute("grep", ["-cE", "confidential|alerts|alice|horse", file]).output == "0\n")
                #expect(try await rig.execute("stat", ["-c", "%a", file]).output == "600\n")
            }

            try await rig.nodes[0].start()
            try await client.running {
                try await Wait.until("the device and the token are gone") {
                    let tokens: Page<Token> = try await alice.send("GET /api/v1/tokens").decoded()
                    return try await alice.devices().isEmpty && tokens.items.count == 1
                }
                try await client.waitUntil(.signedOut)
                try await client.signIn(to: rig.urls, name: "bob", password: "battery staple")
                try await client.waitUntil(.live)
                #expect(try await client.fetch(.topics).isEmpty)
                #expect(try await client.signOut())
            }
        }
    }

    @Test func aGivenTokenOutlivesTheSignOut() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let client = try await rig.device(of: alice)
            try await client.register(DeviceRegistration(platform: .webhook, token: rig.webhooks.url(of: "phone")))
            #expect(try await client.signOut())
            #expect(try await alice.devices().isEmpty)
        }
    }

    @Test func aProvidersTokenIsRefreshedWhenItIsRefusedAndNeverStored() async throws {
        try await CognitoStage.run { stage in
            let (fresh, stale) = (try await stage.bearer(), try await stage.bearer(#""seconds": -3600"#))
            let (tokens, store) = ((fresh: fresh.token ?? "", stale: stale.token ?? ""), stage.rig.newPath())
            let refreshes = Counter()
            let options = TocsinClient.Options { mustRefresh in
                if mustRefresh { _ = await refreshes.next() }
                return mustRefresh ? tokens.fresh : tokens.stale
            }
            let client = try TocsinClient(storeAt: URL(filePath: store), options: options)
            #expect(try await client.signIn(to: stage.rig.urls).email == "alice@example.com")
            #expect(await refreshes.next() == 2)
            try await client.publish(MessageDraft(body: "hello"), to: "alerts", creatingTopic: true)
            try await client.sync()
            #expect(try await client.bodies() == ["hello"])
            #expect(try await stage.rig.execute("grep", ["-l", "eyJ", store, store + "-wal"]).output.isEmpty)
            #expect(await kind { try await TocsinClient(storeAt: URL(filePath: store)).sync() } == .unauthorized)
        }
    }

    @Test func aDeviceStaysOneAcrossLaunchesTokensAndSignIns() async throws {
        try await Rig.run { rig in
            let (alice, store) = (try await rig.user(password: "correct horse"), URL(filePath: rig.newPath()))
            try await alice.createTopic("alerts")
            @CoreActor func webhook(_ name: String) -> DeviceRegistration {
                DeviceRegistration(platform: .webhook, token: rig.webhooks.url(of: name))
            }
            let first = try TocsinClient(storeAt: store)
            #expect(try await first.register(webhook("old")) == nil)
            try await first.signIn(to: rig.urls, name: "alice", password: "correct horse")
            let ids = try await alice.devices().map(\.id)
            #expect(ids.count == 1)

            try await rig.killAll()
            let second = try TocsinClient(storeAt: store)
            #expect(try await second.register(webhook("new")) == nil)
            try await rig.nodes[0].start()
            try await second.sync()
            try await second.signIn(to: rig.urls, name: "alice", password: "correct horse")
            #expect(try await alice.devices().map(\.id) == ids)
            try await rig.webhooks.waitForDelivery(of: [alice.publish("pushed").id], to: "new")

            try await alice.perform("DELETE /api/v1/devices/\(ids[0])")
            try await second.sync()
            #expect(try await alice.devices().count == 1 && rig.webhooks.pushes(to: "old").isEmpty)
            #expect(
                await kind { try await second.register(DeviceRegistration(platform: .apns, token: "")) } == .refused)
        }
    }
}
