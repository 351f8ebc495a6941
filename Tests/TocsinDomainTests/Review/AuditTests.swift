import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinMonitoring
import TocsinPaging
import TocsinReplication
import TocsinTopics

@testable import TocsinRecords
@testable import TocsinReview

@CoreActor
struct AuditTests {
    private func setRetention(_ seconds: Int, by caller: Caller, on node: LoneNode) async throws {
        var changes = TopicChanges()
        changes.retentionSeconds = seconds
        _ = try await node.topics.update("ops", with: changes, by: caller, copies: CopyCount())
    }

    @Test func anOwnersLogTellsOfEachChangeOnceAndOfNothingRoutine() async throws {
        let team = try await Team("ben", paging: nil)
        let node = team.node
        let topic = try await team.topicID.description
        for _ in 0..<2 {
            _ = try await node.members.grant(.manager, to: "ben", in: "ops", by: team.ann, copies: CopyCount())
            try await node.checks.save(
                CheckSettings(periodSeconds: 600), named: "backup", in: topic, by: team["ben"], copies: CopyCount())
            try await team.addDevice("ann", of: "ann")
        }
        try await node.checks.pause(named: "backup", in: topic, until: nil, by: team["ben"], copies: CopyCount())
        try await node.checks.resume(named: "backup", in: topic, by: team.ann, copies: CopyCount())
        try await team.answer(try await team.fire("db"), .acknowledge)
        try await team.unsubscribe("ben")
        try await node.topics.delete(topic, by: team["ben"], copies: CopyCount())

        let expected = [
            "operator user.created ann", "ann device.registered ann", "ann topic.created ops", "ann member.added ben",
            "ann topic.retention ops", "ann member.changed ben", "ben check.created backup", "ben check.paused backup",
            "ann check.resumed backup", "ben member.unsubscribed ben", "ben topic.deleted ops",
        ]
        for pageSize in [1, 3, 100] {
            #expect(try await node.audit(for: team.ann, pageSize: pageSize).map(\.line) == expected)
        }
        let members = try await node.audit(for: team.ann, action: "member", pageSize: 1)
        #expect(members.map(\.detail) == ["reader", "from reader to manager", nil])
        #expect(members.allSatisfy { $0.topic?.name == "ops" })
        #expect(try await node.audit(for: team["ben"]).map(\.action) == ["user.created", "device.registered"])
    }

    @Test func noLogHasASecretAndTheOperatorsHasNoWordOfAUsers() async throws {
        let node = try await LoneNode()
        let proof = try node.domain.operator
        let ann = try await node.user("ann", hasDevice: false)
        _ = try await node.users.update("ann", disabled: nil, password: "correct horse", by: proof, copies: CopyCount())
        let token = try await node.token(labelled: "marzipan", of: ann)
        let hook = try await node.devices.register(
            .webhook, token: "https://hooks.example/hush", options: DeviceOptions(), knownID: nil, for: ann,
            copies: CopyCount())
        try await node.devices.signOut(hook.id, of: AccountAccess(ann), copies: CopyCount())
        try await node.tokens.revoke(token.id, of: AccountAccess(ann), copies: CopyCount())
        try await node.publish(MessageDraft(body: "x"), to: "private", as: ann)

        let own = String(decoding: JSON.encode(try await node.audit(for: ann)), as: UTF8.self)
        for secret in ["horse", "argon", "tk_", "hush", "whsec"] { #expect(!own.contains(secret)) }
        #expect(own.contains("marzipan") && own.contains("private"))

        try await node.users.delete("ann", by: proof, copies: CopyCount())
        let entries = try await node.audit(for: nil)
        #expect(
            entries.map(\.action) == [
                "user.created", "password.set", "token.created", "device.registered", "device.removed", "token.revoked",
                "user.deleted",
            ])
        #expect(entries.allSatisfy { $0.subject == ann.user.description && $0.detail?.contains("marzipan") != true })
    }

    @Test func aTeamsLogIsForItsManagersAndFollowsATopicThatItIsGiven() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        let ben = try await node.user("ben")
        let team = try await node.team("sre", members: [ann: .manager])
        _ = try await node.teams.grant(.reader, to: "ben", in: team, copies: CopyCount())
        let topic = try await node.topics.create(TopicChanges(name: "ops"), for: ann, copies: CopyCount()).id
        try #require(topic.scope.shard != team.id.scope.shard)
        let token = try await node.tokens.create(
            for: AccountAccess(ann), label: "cron", scope: .publish, topics: [topic], lifetimeSeconds: nil,
            copies: CopyCount())
        _ = try await node.topics.give(topicWithID: "\(topic)", to: team, by: node.domain.operator, copies: CopyCount())
        try await setRetention(60, by: ann, on: node)
        try await node.publish(MessageDraft(body: "x"), to: "ops", as: node.caller(showing: token.token))
        #expect(
            try await node.messages(in: "ops", for: ben).map(\.sender) == [MessageSender(name: "sre", token: "cron")])

        #expect(
            try await node.audit(for: ann, team: "sre").map(\.line) == [
                "operator team.created sre", "operator member.added ann", "operator member.added ben",
                "operator token.given sre", "operator topic.given ops", "ann topic.retention ops",
            ])
        #expect(try await node.audit(for: ann, action: "topic").map(\.action) == ["topic.created", "topic.given"])
        #expect(try await node.audit(for: nil, action: "member").map(\.team?.name) == ["sre", "sre"])
        #expect(try await refusalStatus { _ = try await node.audit(for: ben, team: "sre") } == 403)
        let stranger = try await node.user("cy")
        #expect(try await refusalStatus { _ = try await node.audit(for: stranger, team: "sre") } == 404)
    }

    @Test func aTeamsLogHasItsSchedulesAndOverridesAndOutlivesWhoeverMadeThem() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        let ben = try await node.user("ben")
        let team = try await node.team("sre", members: [ann: .manager, ben: .manager])
        let schedules = node.paging.onCall.schedules
        for users in [["ann"], ["ann"], ["ann", "ben"]] {
            let layer = ScheduleSettings.Layer(users: users, start: "2027-01-11T09:00", every: "7d")
            _ = try await schedules.save(
                ScheduleSettings(timeZone: "UTC", layers: [layer]), named: "primary", in: "sre", by: ann,
                copies: CopyCount())
        }
        let draft = OverrideDraft(end: Timestamp(milliseconds: node.records.time + 3_600_000))
        let override = try await schedules.createOverride(draft, of: "primary", in: "sre", by: ben, copies: CopyCount())
        try await schedules.cancelOverride(override.id, of: "primary", in: "sre", by: ann, copies: CopyCount())
        try await schedules.delete(named: "primary", in: "sre", by: ann, copies: CopyCount())
        let topic = try await node.topics.create(TopicChanges(name: "ops"), for: ann, copies: CopyCount()).id
        _ = try await node.topics.give(topicWithID: "\(topic)", to: team, by: node.domain.operator, copies: CopyCount())
        try await node.users.delete("ann", by: node.domain.operator, copies: CopyCount())

        #expect(
            try await node.audit(for: ben, team: "sre").dropFirst(3).map(\.line) == [
                "ann schedule.saved primary", "ann schedule.saved primary", "ben override.created primary",
                "ann override.cancelled primary", "ann schedule.deleted primary", "operator topic.given ops",
                "operator member.removed ann",
            ])
        #expect(try await node.audit(for: ann) == [])
    }

    @Test func aScheduleIsToldInWordsAndTheTopicOfItsNoticesIsMadeByTheSystem() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann", "bob"], only: [.init(days: ["mon-fri"], from: "09:00")])
        let entries = try await stage.node.audit(for: stage["max"], team: "ops")
        let detail = try #require(entries.first { $0.action == "schedule.saved" }?.detail)
        #expect(detail.hasSuffix("in UTC: ann, bob every 7d from 2027-01-11T09:00, only mon-fri 09:00-24:00"))
        #expect(entries.map(\.line).contains("system topic.created on-call-notices"))
    }

    @Test func aKindWithoutARuleIsLoggedAllTheSameUnlessTheServerWroteIt() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let kind = Kind<UserID, NoName, String>(shared: "later", .directory, .text)
        for author in [Author.system, ann.author] {
            try await node.records.write([kind.key(ann.user).write("hush", at: node.records.nextStamp())], by: author)
        }
        #expect(try await node.audit(for: ann).map(\.line) == ["operator user.created ann", "ann record.written ann"])
    }

    @Test func aFloodIsFoldedHidesNoOtherChangeAndExpires() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        _ = try await node.topics.create(TopicChanges(name: "ops"), for: ann, copies: CopyCount())
        for seconds in 1...Auditor.burst + 20 { try await setRetention(seconds, by: ann, on: node) }
        try await node.topics.delete("ops", by: ann, copies: CopyCount())
        let entries = try await node.audit(for: ann, action: "topic")
        #expect(entries.count == Auditor.burst + 3)
        #expect(
            entries.suffix(3).map(\.folded) == [nil, true, nil] && entries.suffix(2).map(\.detail) == ["17m", nil])

        await node.advance(seconds: 366 * 86400, step: .seconds(366 * 86400))
        await node.advance(seconds: 3)
        #expect(try await node.audit(for: ann) == [])
    }
}
