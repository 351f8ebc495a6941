import Foundation
import Observation
import Testing
import TocsinApp
import TocsinEventLoop
import TocsinHarness
import TocsinKit

/// Does what the views do: it shows the models' properties, and calls their methods.
@CoreActor
struct AppModelTests {
    private func wait(_ expectation: String, _ condition: @MainActor () -> Bool) async throws {
        try await Wait.until(expectation) { await condition() }
    }

    private func launch(_ rig: Rig, tray: Tray = Tray()) async throws -> AppModel {
        await AppModel(client: try TocsinClient(storeAt: URL(filePath: rig.newPath()), options: .init(presenter: tray)))
    }

    @Test func aUserSignsInReadsAcknowledgesMutesAndSignsOut() async throws {
        try await Rig.run(nodes: 3) { rig in
            let (alice, tray) = (try await rig.user(password: "correct horse"), Tray())
            let topic = try await alice.createTopic("alerts")
            try await alice.createTopic("builds")
            try await alice.publish(MessageDraft(body: "disk full", url: "javascript:alert(1)"), to: "alerts")
            let app = try await launch(rig, tray: tray)
            let (form, list, servers) = await (
                app.signIn, app.topics, rig.urls.map(\.absoluteString).joined(separator: ", ")
            )
            async let _ = app.observe()
            async let _ = list.observe()
            await app.setActive(true)
            try await wait("the sign-in shows") { app.screen == .signIn && !form.canSubmit }
            await MainActor.run { (form.server, form.name, form.password) = (servers, "alice", "wrong") }
            #expect(await !form.submit())
            #expect(await form.failure == "The name or the password is wrong.")
            await MainActor.run { form.password = "correct horse" }
            #expect(await form.submit())
            try await wait("the topics show") {
                app.screen == .topics && form.password.isEmpty && list.connection == .live && list.banner == nil
                    && list.topics.map { "\($0.name) \($0.unreadCount) \($0.latest?.body ?? "")" } == [
                        "alerts 1 disk full", "builds 0 ",
                    ]
            }

            let redraws = Counter()
            await MainActor.run {
                withObservationTracking {
                    _ = list.topics
                } onChange: {
                    Task { await redraws.next() }
                }
            }
            try await rig.nodes[0].kill()
            try await alice.on(rig.nodes[1]).publish("passed", to: "builds")
            try await wait("the list follows") {
                list.topics.first?.name == "builds" && tray.now.presented == ["passed"]
            }
            try await Wait.until("the list is redrawn") { await redraws.count == 1 }

            let feed = await FeedModel(client: app.client, topicID: topic.id)
            async let _ = feed.observe(isSeen: true)
            try await wait("it is read") {
                feed.messages.first?.isRead == true && feed.newIDs.count == 1 && tray.now.badge == 1
            }
            let entry = try #require(await feed.messages.first)
            #expect(await feed.link(of: entry) == nil)
            await feed.acknowledge(entry)
            try await wait("it is acknowledged") {
                feed.acknowledgementText(of: feed.messages[0]) == "Acknowledged by alice"
                    && !feed.canAcknowledge(feed.messages[0])
            }
            await feed.setPushes(false)
            try await wait("it is muted") { !feed.pushesAreOn && feed.topic?.topic.subscribed == false }

            await list.signOut()
            try await wait("all is gone") { app.screen == .signIn && list.topics.isEmpty && tray.now.visible.isEmpty }
            await app.setActive(false)
        }
    }

    @Test func offlineTheAppSaysWhatWaitsAndWhatCannotBeDone() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            for number in 0...100 { try await alice.publish("message \(number)") }
            let app = await AppModel(client: try await rig.device(of: alice))
            let (list, feed) = await (app.topics, FeedModel(client: app.client, topicID: topic.id))
            try await rig.killAll()
            async let _ = list.observe()
            await app.setActive(true)
            @CoreActor func show(_ count: Int, _ change: @MainActor () -> Void) async throws {
                await change()
                async let _ = feed.observe(isSeen: false)
                try await wait("\(count) are listed") { feed.messages.count == count && feed.topic != nil }
            }
            try await show(100) {}
            try await show(101) { feed.showMore() }
            try await show(1) { feed.window.search = "MESSAGE 42" }
            await feed.acknowledge(try #require(await feed.messages.first))
            try await wait("the banner tells") {
                list.banner == "Offline. You are reading this device's copy. 1 change waits."
            }
            await feed.setPushes(false)
            try await wait("the switch is back") { feed.pushesAreOn && feed.failure != nil }
            await list.signOut()
            try await wait("the user is asked") { list.isConfirmingSignOut && list.topics.first?.unreadCount == 101 }

            try await rig.nodes[0].start()
            await list.refresh()
            try await wait("it is sent") { list.banner == nil && list.waitingCount == 0 && list.failedItems.isEmpty }
            await app.setActive(false)
        }
    }

    @Test func theAcknowledgeButtonWorksInTheBackgroundAndSaysWhenItCannot() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let tray = Tray()
            let app = await AppModel(client: try await rig.device(of: alice, options: .init(presenter: tray)))
            let pushes = [
                try await alice.publish("one"), try await alice.publish("two"), try await alice.publish("three"),
            ]
            .compactMap { PushedMessage.about($0) }
            await app.open(pushes[1])
            #expect(await app.path == [pushes[1].topicID])
            #expect(await app.syncInBackground(after: pushes[2])?.isComplete == true)
            #expect(tray.now.presented == ["one"])
            #expect(await app.acknowledge(pushes[0]) && tray.now.visible.isEmpty)
            try await rig.killAll()
            #expect(await [app.acknowledge(pushes[1]), app.acknowledge(pushes[1])] == [false, false])
            try await rig.nodes[0].start()
            await app.syncInBackground()
            #expect(
                try await alice.sync().changes.filter { $0.kind == .ack }.map(\.id) == pushes.prefix(2).map(\.messageID)
            )
            await app.register(DeviceRegistration(platform: .webhook, token: "no URL"))
            #expect(await app.pushFault != nil)
        }
    }
}
