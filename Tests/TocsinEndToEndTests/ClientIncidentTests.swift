import Foundation
import Testing
import TocsinApp
import TocsinEventLoop
import TocsinHarness
import TocsinKit
import TocsinSQLite

@CoreActor
struct ClientIncidentTests {
    @discardableResult
    private func fire(_ key: String, priority: Int = 5, title: String? = nil, by user: APIClient) async throws
        -> Message
    {
        try await user.publish(
            MessageDraft(title: title ?? key, body: key, priority: priority, key: key, state: .firing), to: "alerts")
    }

    @Test func aTeamWorksThroughIncidentsAtTheCommandLine() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await rig.admin.createUser("bob")
            try await alice.createTopic("alerts")
            try await alice.share(with: "bob")
            let shell = Shell(rig, user: alice)
            #expect(try await shell.run("tocsin publish alerts ordinary").contains("no device is pushed"))
            let id = try #require(await fire("db", title: "db\u{1B}[2J", by: alice).incidentId)
            for key in ["web", "mail"] { try await fire(key, priority: 4, by: alice) }
            try await shell.waitForIncidents { $0.count == 3 }

            let taken = try await shell.json("tocsin incidents ack --all", as: Incident.self)
            #expect(taken.map(\.acknowledgedBy?.name) == ["alice", "alice", "alice"])
            #expect(try await shell.json("tocsin incidents unack \(id)", as: Incident.self).map(\.state) == [.open])
            let listed = try await shell.run("tocsin incidents --key db | tail -1").prefix { $0 != " " }
            try await shell.run("tocsin incidents assign \(listed) bob && tocsin incidents snooze \(id) '1h 30m'")
            try await shell.run(#"tocsin incidents note \#(id) $'the disk\n2031 forged\e[2J'"#)
            let story = try await shell.run("tocsin incidents \(id); tocsin incidents --priority urgent")
            for part in ["snoozed until", "assigned to bob", "noted by alice\n    the disk\n    2031 forged"] {
                #expect(story.contains(part), "\(story)")
            }
            #expect(!story.contains("\u{1B}") && !story.contains("mail"))
            try await shell.expectFailures(
                2,
                [
                    "tocsin incidents ack": "--all", "tocsin incidents snooze \(id) 3d": "--for",
                    "tocsin incidents --state shut": "--state",
                ])
            try await shell.expectFailures(
                1, ["tocsin incidents ack nothing": "no incident", "tocsin incidents assign \(id) nobody": "nobody"])

            try await rig.killAll()
            try await shell.expectFailures(
                75, ["tocsin incidents resolve --all": "waits in the outbox", "tocsin incidents \(id)": "no timeline"])
            try await rig.nodes[0].start()
            try await shell.run("tocsin sync")
            try await shell.waitForIncidents("--state all") { $0.map(\.state) == [.resolved, .resolved, .resolved] }
            #expect(try await shell.run("tocsin outbox --json").isEmpty)
        }
    }

    @Test func plannedWorkIsBookedAndARuleKeepsWhatIsNotNamed() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.perform(#"PUT /api/v1/topics/alerts/checks/backup {"periodSeconds": 86400}"#)
            let shell = Shell(rig, user: alice)
            try await shell.run("tocsin topics set alerts --paging 1m --paging-priority 3 --paging-for 1h")
            var rule = PagingRule(priority: 3, repeatSeconds: 120, repeatForSeconds: 3600)
            rule.ackTimeoutSeconds = 1800
            try await shell.run("tocsin topics set alerts --ack-timeout 30m")
            #expect(
                try await shell.json("tocsin topics set alerts --paging 2m", as: Topic.self).map(\.paging) == [rule])

            try await shell.run("tocsin silence alerts 2h --key db --reason upgrade")
            try await shell.run("tocsin silence alerts --from 'in 2 days' --for 90m --tags db,eu")
            let silences = try await shell.json("tocsin silence", as: Silence.self)
            #expect(silences.map(\.match) == [Silence.Match(key: "db"), Silence.Match(tags: ["db", "eu"])])
            try await fire("db", by: alice)
            try await shell.waitForIncidents { $0.map(\.silencedUntil) == [silences.first?.end] }
            try await shell.run("tocsin silence end \(silences.map(\.id).joined(separator: " "))")
            try await shell.waitForIncidents { $0.map(\.silencedUntil) == [nil] }

            #expect(try await shell.run("tocsin checks pause backup --for 2d").contains("paused until"))
            #expect(try await shell.json("tocsin checks", as: Check.self).map(\.paused) == [true])
            #expect(
                try await shell.json("tocsin checks resume backup", as: Check.self).map { $0.paused == true } == [false]
            )
            try await shell.expectFailures(
                2, ["tocsin silence alerts": "--for", "tocsin silence alerts --until 2020-01-01": "--until"])
            try await shell.expectFailures(
                1,
                [
                    "tocsin topics set alerts --ack-timeout 1s": "--ack-timeout",
                    "tocsin silence end nothing": "\"tocsin silence\"",
                    "tocsin checks pause nothing": "\"tocsin checks\"",
                ])
        }
    }

    @Test func aStoreOfVersion1FetchesTheIncidentsThatItPassedOver() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let page = try await fire("db", by: alice)
            let location = URL(filePath: rig.newPath())
            let before = try await rig.device(of: alice, at: location)
            try await Wait.until("the cursor is past the incident") {
                try await before.sync()
                return try await !before.fetch(.incidents()).isEmpty
            }
            try Database(path: location.path, mode: .readWriteCreate).execute(
                "DROP TABLE incidents; DROP TABLE actions; DROP TABLE replies; PRAGMA user_version = 1")

            let tray = Tray()
            let after = try TocsinClient(storeAt: location, options: .init(presenter: tray))
            #expect(try await after.fetch(.incidents()).isEmpty)
            try await after.sync()
            #expect(try await after.fetch(.incidents()).map(\.id) == [page.incidentId])
            #expect(try await after.bodies() == ["db"] && tray.now.presented.isEmpty)
        }
    }

    @Test func anAnswerFromAPhoneThatWasOfflineCoversOnlyWhatItSaw() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            let tray = Tray()
            let client = try await rig.device(of: alice, options: .init(presenter: tray))
            let app = await AppModel(client: client)
            let list = await app.incidents
            async let _ = list.observe()
            let id = try #require(await fire("db", priority: 4, by: alice).incidentId)
            try await fire("web", by: alice)
            try await Wait.until("both are open") {
                try await client.sync()
                return await list.open.map(\.incident.title) == ["web", "db"] && tray.now.visible.count == 2
            }

            try await rig.killAll()
            await list.perform(.acknowledge, on: list.open)
            await #expect(throws: TocsinError.self) { try await client.sendOutbox() }
            try await client.updateNotifications()
            #expect(tray.now.visible.isEmpty)
            try await Wait.until("it says what waits") {
                await list.answered.count { $0.statusText.hasSuffix("not been told yet.") } == 2
            }

            try await rig.nodes[0].start()
            let worse = try await fire("db", by: alice)
            try await client.running {
                try await Wait.until("only what got worse is open") {
                    await list.open.map(\.incident.messageId) == [worse.id]
                        && tray.now.visible.map(\.messageID) == [worse.id]
                }
                let detail = await IncidentModel(client: client, incidentID: id)
                async let _ = detail.observe()
                try await Wait.until("it is shown") { await detail.offers(.acknowledge) }
                await MainActor.run { detail.note = "On it" }
                await detail.addNote()
                try await Wait.until("the timeline has the note") {
                    await detail.timeline.contains { $0.text == "On it" }
                }
                try await Wait.until("all is sent") { try await client.fetch(.outbox).map(\.state) == [.sent, .sent] }

                let end = Timestamp(milliseconds: worse.createdAt.milliseconds + 86_400_000)
                let silence = try await client.addSilence(SilenceDraft(end: end), to: topic.id)
                try await Wait.until("the silence withdraws the page") { tray.now.visible.isEmpty }
                #expect(try await client.silences(in: topic.id) == [silence])
                try await client.endSilence(silence.id, in: topic.id)
                #expect(try await client.silences(in: topic.id).isEmpty)
            }
        }
    }
}
