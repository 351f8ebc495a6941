import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct FailoverTests {
    @Test func killingTheDispatchOwnerLosesNoMessageAndNoPush() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let owner = try await rig.dispatchOwner(ofTopic: topic.id)
            let survivors = rig.nodes.filter { $0 !== owner }
            let stream = try await EventStream(alice.on(survivors[0]))
            let publishers = ([owner] + survivors).map { SteadyPublisher(alice.on($0), topic: topic.id) }
            defer { for publisher in publishers { publisher.cancel() } }

            for publisher in publishers { try await publisher.waitForMore(25) }
            let killedAt = SystemClock.monotonic
            try await owner.kill()
            let deadAt = SystemClock.monotonic
            await publishers[0].stop()
            for publisher in publishers[1...] { try await publisher.waitForMore(50) }
            for publisher in publishers { await publisher.stop() }

            #expect(publishers[1...].flatMap(\.failures) == [])
            let accepted = publishers.flatMap(\.accepted)
            let ids = accepted.map(\.id)
            for node in survivors { try await waitUntil(alice.on(node), holds: ids) }
            try await rig.webhooks.waitForDelivery(of: ids, to: "phone")
            try await Wait.until("the stream has every message") {
                Set(stream.changes.messages.map(\.id)).isSuperset(of: ids)
            }
            #expect(Set(stream.changes.messages.map(\.id)).count == stream.changes.messages.count)
            #expect(try await rig.dispatchOwner(ofTopic: topic.id) !== owner)

            let pushes = rig.webhooks.pushes(to: "phone")
            let later = Set(accepted.filter { $0.sentAt > deadAt }.map(\.id))
            let resumedAt = try #require(pushes.first { later.contains($0.message.id) }).arrivedAt
            let stall = publishers[1...].map(\.longestWait).max() ?? .zero
            print(
                "Dispatch owner killed: \(ids.count) accepted, longest publish stall \(stall.timerMilliseconds) ms, "
                    + "pushes resumed after \((resumedAt - killedAt).timerMilliseconds) ms, "
                    + "\(pushes.count - Set(pushes.map(\.message.id)).count) repeated")

            try await owner.start()
            try await waitUntil(alice.on(owner), holds: ids)
        }
    }

    @Test func aWipedNodeCatchesUpUnderItsOldNameAndRepeatsNoPush() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let owner = try await rig.dispatchOwner(ofTopic: topic.id)
            let survivor = alice.on(try #require(rig.nodes.first { $0 !== owner }))
            var ids: [String] = []
            for number in 0..<20 { ids.append(try await alice.on(owner).publish("before \(number)").id) }

            try await owner.kill()
            try owner.wipe()
            for number in 0..<20 { ids.append(try await survivor.publish("during \(number)").id) }
            try await rig.webhooks.waitForDelivery(of: ids, to: "phone")
            try await waitUntil(survivor, holds: ids)
            let cursor = try await survivor.sync().cursor
            try await rig.cluster.start()

            try await waitUntil(alice.on(owner), holds: ids)
            let after = try await alice.on(owner).publish("after")
            try await rig.webhooks.waitForDelivery(of: [after.id], to: "phone")
            try await waitUntil(survivor, holds: [after.id])
            #expect(try await survivor.sync(cursor: cursor).changes.messages == [after])
            #expect(rig.webhooks.bodies(at: "phone").count { $0.hasPrefix("during") } == 20)
            try await Wait.until("every node counts 41 messages") {
                try await rig.admin.cluster().nodes.map(\.messages) == [41, 41, 41]
            }
        }
    }

    @Test func aRollingRestartEndsEachNodeCleanlyAndRepeatsNoPush() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            var ids: [String] = []
            for (index, node) in rig.nodes.enumerated() {
                let stream = try await EventStream(alice.on(node))
                let publisher = SteadyPublisher(alice.on(rig.nodes[(index + 1) % 3]), topic: topic.id)
                defer { publisher.cancel() }
                try await publisher.waitForMore(10)
                #expect(try await node.stop() == .code(0))
                try await Wait.until("the stream ends") { stream.hasEnded }
                #expect(stream.failure == nil)
                try await publisher.waitForMore(10)
                try await rig.cluster.start()
                try await publisher.waitForMore(10)
                await publisher.stop()
                #expect(publisher.failures == [])
                ids += publisher.accepted.map(\.id)
            }
            try await rig.webhooks.waitForDelivery(of: ids, to: "phone")
            #expect(rig.webhooks.pushes(to: "phone").count == ids.count)
        }
    }

    @Test func aStoppingNodeFinishesThePushInFlightAndDoesNotRepeatIt() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            rig.webhooks.script("phone", [.status(200, after: .milliseconds(500))])
            try await rig.webhooks.waitForDelivery(of: [alice.publish("before").id], to: "phone")

            #expect(try await rig.nodes[0].stop() == .code(0))
            try await rig.cluster.start()
            try await rig.webhooks.waitForDelivery(of: [alice.publish("after").id], to: "phone")
            #expect(rig.webhooks.bodies(at: "phone") == ["before", "after"])
        }
    }

    @Test func aFrozenDispatchOwnerIsReplacedAndCatchesUpWhenItWakes() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let owner = try await rig.dispatchOwner(ofTopic: topic.id)

            owner.freeze()
            let message = try await alice.on(try #require(rig.nodes.first { $0 !== owner })).publish("frozen")
            try await rig.webhooks.waitForDelivery(of: [message.id], to: "phone")
            owner.thaw()
            try await waitUntil(alice.on(owner), holds: [message.id])
            try await rig.cluster.waitUntilSettled()
        }
    }

    @Test func aNodeAddedLaterReceivesWhatCameBeforeIt() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.publish("early")
            let newcomer = try rig.cluster.addNode()
            try await rig.cluster.start()
            #expect(try await alice.on(newcomer).bodies() == ["early"])
        }
    }

    private func waitUntil(_ client: APIClient, holds ids: [String]) async throws {
        var missing = Set(ids)
        try await Wait.until("\(client.url) holds every message; it lacks \(missing.count) of \(ids.count)") {
            missing = Set(ids).subtracting(try await client.messages(in: "alerts").map(\.id))
            return missing.isEmpty
        }
    }
}
