import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinRecords

@CoreActor
struct FailingPushTests {
    @Test(arguments: [(20, ["deployed"]), (26, [])])
    func anOutageDoesNotCountAgainstAPushesDay(failingHours: Int, expected: [String]) async throws {
        let team = try await Team()
        team.node.provider.verdict = { _ in .unreachable }
        try await team.publish(MessageDraft(title: "deployed"))
        await team.advance(5)
        try await team.node.restart(after: .seconds(3 * 86400))
        await team.node.advance(seconds: 3600, step: .seconds(300))
        // The outage is still known after another start.
        try await team.node.restart()
        await team.node.advance(seconds: (failingHours - 1) * 3600, step: .seconds(1800))

        team.node.provider.verdict = { _ in .accepted }
        await team.node.advance(seconds: 120, step: .seconds(10))
        #expect(team.pushes().filter { $0 == "deployed" } == expected)
    }
    @Test func managersHearOfAFailingPushAfterAnHourAndNeverOfTheReportsOwnFailure() async throws {
        let team = try await Team("ben", "cy")
        try await team.addDevice("dead", of: "ann")
        team.node.provider.verdict = { $0.device.token == "dead" ? .unreachable : .accepted }
        let message = try await team.publish(MessageDraft(title: "deployed"))
        await team.node.advance(seconds: 3000, step: .seconds(100))
        #expect(team.pushes() == ["deployed"])

        await team.node.advance(seconds: 1200, step: .seconds(100))
        #expect(team.pushes() == ["deployed", "Pushes are failing"] && team.pushes(to: "ben") == ["deployed"])
        #expect(team.node.alerts(to: "ann").last?.message.body.contains(message.id) == true)

        // The message is still tried on the next day, and after that only the reports are.
        await team.node.advance(seconds: 3 * 86400, step: .seconds(3600))
        #expect(team.pushes() == ["deployed", "Pushes are failing", "Pushes are failing"])
    }
}
