import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinRecords

@CoreActor
struct SharedAlertTests {
    @Test func membersShareOneAlertAndEachHasTheirOwnBadge() async throws {
        let team = try await Team("ben")
        _ = try await team.node.publish(MessageDraft(title: "own"), to: "notes", as: team["ben"])
        await team.advance(2)
        try await team.publish(MessageDraft(title: "deployed"))
        await team.advance(2)

        let sent = team.node.provider.sent.filter { $0.alert?.message.title == "deployed" }
            .sorted { $0.push.device.token < $1.push.device.token }
        #expect(sent.map(\.push.badge) == [1, 2])
        #expect(Set(sent.compactMap(\.alert).map(ObjectIdentifier.init)).count == 1)
    }
}
