import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct SharingTests {
    @Test func aMemberOnOtherNodesHasOneFeedAndLosesTheTopicAtOnce() async throws {
        try await Rig.run(nodes: 4, arguments: ["--replicas", "2"]) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            let (replicas, others) = try await rig.split(byTopic: topic.id)
            let (name, client) = try await member(of: rig, heldBy: others)
            let bob = client.on(others[0])
            let old = try await alice.publish("before")
            let own = try await bob.publish("own", to: "own")
            let phone = try await bob.registerWebhook(rig.webhooks.url(of: "bob"))
            try await alice.registerWebhook(rig.webhooks.url(of: "alice"))
            let alone = try await bob.sync()
            let stream = try await EventStream(bob)

            try await alice.share(with: name)
            let new = try await alice.publish("after")
            try await rig.webhooks.waitForDelivery(of: [new.id], to: "bob")
            for message in [old, new] { try await stream.waitForMessage(message.id) }
            let joined = try await bob.sync(cursor: alone.cursor)
            #expect(!joined.reset && joined.changes.latestTopics.map(\.id) == [topic.id])
            #expect(Set(joined.changes.messages.map(\.id)) == [old.id, new.id])
            let shared = try await bob.on(replicas[0]).sync()
            #expect(Set(shared.changes.messages.map(\.id)) == [old.id, new.id, own.id])
            #expect(shared.changes.latestTopics.first { $0.id == topic.id }?.role == .reader)

            try await alice.createTopic("private")
            try await alice.publish("not for members", to: "private")
            try await alice.perform("PUT /api/v1/topics/alerts/messages/\(new.id)/read")
            try await bob.perform("PUT /api/v1/topics/\(topic.id)/messages/\(old.id)/read")
            try await bob.perform("PUT /api/v1/topics/\(topic.id)/messages/\(new.id)/ack")
            for node in rig.nodes {
                let changes = try await bob.on(node).sync(cursor: shared.cursor).changes
                #expect(Set(changes.map { "\($0.kind) \($0.id)" }) == ["read \(old.id)", "ack \(new.id)"])
            }
            #expect(try await alice.sync().changes.filter { $0.kind == .read }.map(\.id) == [new.id])
            try await bob.perform(#"POST /api/v1/devices/\#(phone.id)/receipts {"cursor": "\#(shared.cursor)"}"#)
            #expect(try await bob.trails(of: new).map { $0.receipt != nil } == [true])
            #expect(try await alice.trails(of: new).count == 2)

            try await alice.on(replicas[0]).perform("DELETE /api/v1/topics/alerts/members/\(name)")
            let secret = try await alice.publish("after the revocation")
            try await rig.webhooks.waitForDelivery(of: [secret.id], to: "alice")
            let last = try await bob.publish("last", to: "own")
            try await stream.waitForMessage(last.id)
            try await rig.webhooks.waitForDelivery(of: [last.id], to: "bob")
            #expect(stream.notices == ["open"] && !stream.changes.messages.contains(own))
            #expect(stream.changes.filter(\.deleted).map(\.id) == [topic.id])
            #expect(!stream.changes.messages.contains(secret))
            #expect(!stream.changes.messages.map(\.body).contains("not for members"))
            #expect(rig.webhooks.bodies(at: "bob") == ["after", "last"])
            for node in rig.nodes {
                let page = try await bob.on(node).syncPage(cursor: shared.cursor)
                #expect(!page.reset && page.changes.map(\.id) == [topic.id, last.id])
                #expect(page.changes.first?.deleted == true)
                try await bob.on(node).expectRefusal(404, requests(touching: topic.id, message: old.id))
            }
        }
    }

    @Test func anOwnersLostReplicasLeaveTheRestOfAMembersFeed() async throws {
        try await Rig.run(nodes: 2, arguments: ["--replicas", "1"]) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            let (replicas, others) = try await rig.split(byTopic: topic.id)
            let (name, client) = try await member(of: rig, heldBy: others)
            let bob = client.on(others[0])
            try await alice.share(with: name)
            let cursor = try await bob.sync().cursor
            let missed = try await alice.publish("missed")
            try await replicas[0].kill()

            let stream = try await EventStream(bob, cursor: cursor)
            let own = try await bob.publish("own", to: "own")
            try await stream.waitForMessage(own.id)
            let page = try await bob.syncPage(cursor: cursor)
            #expect(page.incomplete && page.changes.messages == [own])
            try await rig.cluster.start()
            try await stream.waitForMessage(missed.id)
            #expect(Set(stream.notices) == ["open", "incomplete"])
            #expect(try await bob.sync(cursor: page.cursor).changes.messages == [missed])
        }
    }

    @Test func eachRoleIncludesThoseBeforeIt() async throws {
        try await Rig.run { rig in
            let (alice, bob, _) = (try await rig.user(), try await rig.user("bob"), try await rig.user("carol"))
            let topic = try await alice.createTopic("alerts")
            let path = "/api/v1/topics/\(topic.id)"
            let publishing = [#"POST \#(path)/messages {"body": "x"}"#, "POST /\(topic.id) x"]
            let managing = [
                #"PATCH \#(path) {"retentionSeconds": 60}"#, #"PUT \#(path)/members/carol {"role": "reader"}"#,
                "DELETE \(path)/members/carol", "DELETE \(path)",
            ]
            try await alice.share(with: "bob")
            let stream = try await EventStream(bob)
            for line in publishing + managing { #expect(try await bob.send(line).status == 403, "\(line)") }
            try await alice.share(with: "bob", as: .publisher)
            for line in publishing { try await bob.perform(line) }
            try await bob.expectRefusal(403, managing)
            try await alice.share(with: "BOB", as: .manager)
            try await Wait.until("the stream has the role") { stream.changes.latestTopics.map(\.role) == [.manager] }
            #expect(stream.notices == ["open"])
            let members = try await bob.send("GET \(path)/members").decoded(as: Page<Member>.self).items
            #expect(members.map(\.name).sorted() == ["alice", "bob"])
            try await bob.expectRefusal(
                400, "DELETE \(path)/members/alice", #"PUT \#(path)/members/alice {"role": "reader"}"#,
                #"PUT \#(path)/members/carol {"role": "king"}"#, "PUT \(path)/members/carol")
            try await bob.expectRefusal(404, #"PUT \#(path)/members/nobody {"role": "reader"}"#)
            for line in managing { try await bob.perform(line) }
            #expect(try await alice.topics() == [])
            #expect(try await bob.sync().changes.latestTopics == [])
        }
    }

    @Test func sharingNeverChangesWhatANameMeans() async throws {
        try await Rig.run { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            let (shared, second) = (try await alice.createTopic("alerts"), try await alice.createTopic("second"))
            for name in ["alerts", "second"] { try await alice.share(name, with: "bob", as: .publisher) }
            let target = { (client: APIClient, name: String) in
                try await client.send("POST /\(name) x").decoded(as: PlainReply.self).topicId
            }
            try await bob.expectRefusal(
                409, "POST /alerts x", #"POST /api/v1/topics/alerts/messages {"body": "x"}"#,
                #"POST /api/v1/tokens {"topics": ["alerts"]}"#)
            try await bob.createTopic("alerts")
            let own = try await target(bob, "alerts")
            #expect(own != shared.id)
            let limited = bob.with(token: try await bob.createToken(scope: .full, topics: [shared.id]).token)
            #expect(try await target(limited, "alerts") == shared.id)
            try await limited.expectRefusal(403, #"PUT /api/v1/topics/alerts/subscription {"alias": "x"}"#)

            let before = try await bob.sync()
            #expect(try await bob.setAlias("Team", of: shared).alias == "Team")
            #expect(try await target(bob, "team") == shared.id)
            let after = try await bob.sync(cursor: before.cursor)
            #expect(!after.reset && (before.changes + after.changes).latestTopics.compactMap(\.alias) == ["Team"])
            #expect(try await alice.topics().allSatisfy { $0.alias == nil })
            try await bob.expectRefusal(409, #"PUT /api/v1/topics/\#(second.id)/subscription {"alias": "TEAM"}"#)

            try await bob.perform("DELETE /api/v1/topics/team/members/bob")
            #expect(try await bob.send("POST /team x").status == 404)
            #expect(try await limited.send("POST /alerts x").status == 404)
            try await bob.expectRefusal(404, #"POST /api/v1/topics {"name": "team"}"#)
            try await bob.perform("DELETE /api/v1/aliases/team")
            #expect(![shared.id, own].contains(try await target(bob, "team")))
        }
    }

    @Test func eachMemberHasTheirOwnSubscriptionAndDeletingAUserEndsTheirShares() async throws {
        try await Rig.run { rig in
            let (alice, bob, carol) = (try await rig.user(), try await rig.user("bob"), try await rig.user("carol"))
            let topic = try await alice.createTopic("alerts")
            for (name, client) in [("alice", alice), ("bob", bob), ("carol", carol)] {
                try await client.registerWebhook(rig.webhooks.url(of: name))
                if name != "alice" { try await alice.share(with: name) }
            }
            for client in [alice, bob] { try await client.perform("DELETE /api/v1/topics/\(topic.id)/subscription") }
            let first = try await alice.send("POST /alerts one").decoded(as: PlainReply.self)
            #expect(first.devices == 1)
            try await rig.webhooks.waitForDelivery(of: [first.id], to: "carol")

            try await alice.perform("DELETE /api/v1/topics/alerts/members/bob")
            try await alice.share(with: "bob")
            try await rig.admin.perform("DELETE /api/v1/users/carol")
            try await rig.nodes[0].stop()
            try await rig.cluster.start()
            try await rig.webhooks.waitForDelivery(of: [alice.publish("two").id], to: "bob")
            #expect(["alice", "bob", "carol"].map(rig.webhooks.bodies) == [[], ["two"], ["one"]])
            #expect(try await rig.user("carol").topics() == [])

            let cursor = try await bob.sync().cursor
            try await rig.admin.expectRefusal(409, "DELETE /api/v1/users/alice")
            try await rig.admin.perform("DELETE /api/v1/users/alice?force=true")
            let page = try await bob.syncPage(cursor: cursor)
            #expect(!page.reset && page.changes.map(\.id) == [topic.id] && page.changes.allSatisfy(\.deleted))
        }
    }

    /// A user who has a topic named `own`, all of whose replicas are among some nodes.
    private func member(of rig: Rig, heldBy nodes: [NodeProcess]) async throws -> (name: String, client: APIClient) {
        for name in (0..<200).map({ "bob\($0)" }) {
            let client = try await rig.user(name)
            let replicas = try await rig.split(byTopic: client.createTopic("own").id).replicas
            if replicas.allSatisfy({ replica in nodes.contains { $0 === replica } }) { return (name, client) }
        }
        throw ToolError("no user's shard is on those nodes alone")
    }
}
