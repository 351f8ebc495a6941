import TocsinEventLoop
import TocsinModel

@CoreActor
enum QuietHoursCommand {
    static let command = Command(
        "quiet-hours", "Show or set the hours in which only urgent messages are pushed to you",
        actions: [
            Action("list", run: show),
            Action("set", [Operand("START"), Operand("END")], options: [.timeZone], run: set),
            Action("off", run: end),
        ],
        options: [.url, .json],
        details: """
              tocsin quiet-hours set 22:00 07:00

            Messages of priority 5 pass them, and so does an escalation step that calls for you.
            """,
        footer: LocalClient.help)

    private static let path = "/api/v1/quiet-hours"

    private static func show(_ call: Invocation) async throws {
        // Somebody who has none is given an empty object.
        let reply = try await NodeClient(call, as: .user()).send("GET", path)
        describe(try? JSON.decode(QuietHours.self, from: reply), call)
    }

    private static func set(_ call: Invocation) async throws {
        let hours = QuietHours(start: call.operands[0], end: call.operands[1], timeZone: call.timeZoneName)
        let saved: QuietHours = try await NodeClient(call, as: .user()).json("PUT", path, body: hours)
        describe(saved, call)
    }

    private static func end(_ call: Invocation) async throws {
        try await NodeClient(call, as: .user()).send("DELETE", path)
        describe(nil, call)
    }

    private static func describe(_ hours: QuietHours?, _ call: Invocation) {
        guard let hours else { return call.report([String: String](), "You have no quiet hours.") }
        call.report(hours, "Your quiet hours are from \(hours.start) to \(hours.end), \(hours.timeZone).")
    }
}
