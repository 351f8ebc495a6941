import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let user = Option("user", "USER", "The user whose devices they are, for the operator")
    fileprivate static let label = Option("label", "TEXT", "Your name for the webhook")
}

@CoreActor
enum DevicesCommand {
    private static let device = [Operand("DEVICE")]

    static let command = Command(
        "devices", "List, test or remove the devices that are paged, or add a webhook",
        actions: [
            Action("list", options: [.user], run: list),
            Action("add", [Operand("URL")], options: [.label], run: add),
            Action("test", [Operand("DEVICE", .optional)], options: [.user], run: test),
            Action("remove", device, options: [.yes], run: remove),
        ],
        options: [.url, .json],
        details: """
            DEVICE is an id or a label. Phones and browsers add themselves.
            add registers a webhook, and prints the secret that signs its deliveries. It ends when the token that this
            command uses is revoked or signed out.
            test pushes to one device, or to all, and fails unless every provider accepts.
            """,
        footer: LocalClient.help)

    private static func target(of call: Invocation) throws -> (client: NodeClient, path: String) {
        guard let user = call[.user] else { return (try NodeClient(call, as: .user()), "/api/v1/devices") }
        return (try NodeClient(call, as: .operator), UserCommand.path(of: user) + "/devices")
    }

    private static func list(_ call: Invocation) async throws {
        let (client, path) = try target(of: call)
        let devices: [Device] = try await client.items(at: path)
        call.list(devices, headings: ["ID", "PLATFORM", "LABEL", "STATE"]) {
            [
                $0.id, $0.platform.rawValue, $0.label ?? "",
                $0.enabled ? "enabled" : "disabled: \($0.disabledReason ?? "")",
            ]
        }
    }

    private static func add(_ call: Invocation) async throws {
        let fields = ["platform": "webhook", "token": call.operands[0], "label": call[.label] ?? ""]
        let device: Device = try await NodeClient(call, as: .user()).json("POST", "/api/v1/devices", body: fields)
        call.report(device, lines: labelledLines(["Id": device.id, "Secret": device.secret]))
    }

    private static func test(_ call: Invocation) async throws {
        let (client, path) = try target(of: call)
        var devices: [Device] = try await client.items(at: path)
        if let reference = call.operands.first { devices = [try find(reference, among: devices)] }
        guard !devices.isEmpty else { throw CommandError("there is no device, so no page would arrive.") }
        var areAllAccepted = true
        for device in devices {
            let result: PushResult = try await client.json("POST", "\(path)/\(device.id.percentEncoded())/test")
            call.report(result, "\(device.title): \(result.accepted ? "accepted" : "failed"). \(result.answer)")
            if !result.accepted { areAllAccepted = false }
        }
        guard areAllAccepted else { throw SilentExit(.failure) }
    }

    private static func remove(_ call: Invocation) async throws {
        let (client, path) = try target(of: call)
        let device = try find(call.operands[0], among: try await client.items(at: path))
        try call.confirm("Stop paging \(device.title)?")
        try await client.send("DELETE", "\(path)/\(device.id.percentEncoded())")
        call.report(device, "Removed \(device.title).")
    }

    private static func find(_ reference: String, among devices: [Device]) throws -> Device {
        if let device = devices.first(where: { $0.id == reference }) { return device }
        let labelled = devices.filter { $0.label?.lowercased() == reference.lowercased() }
        guard let device = labelled.first else {
            throw CommandError("there is no device \(String(reflecting: reference)). \"tocsin devices\" lists them.")
        }
        guard labelled.count == 1 else {
            throw CommandError.usage(
                "several devices have that label. Give one of: \(labelled.map(\.id).joined(separator: ", ")).")
        }
        return device
    }
}

extension Device {
    /// What a sentence calls it.
    var title: String { "\(label ?? id) (\(platform.rawValue))" }
}
