import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let mine = Option(flag: "mine", "Show the signed-in user's own use, with their token")
}

/// The actions of `tocsin user` and `tocsin team` that concern storage.
@CoreActor
enum StorageActions {
    static let all = [
        Action("storage", [Operand("USER", .optional)], options: [.mine], run: show),
        Action("quota", [Operand("USER"), Operand("SIZE")]) {
            try await setQuota(at: UserCommand.path(of: $0.operands[0]), $0)
        },
    ]

    /// All units are powers of 1,024, however they are spelled.
    private static let unitShifts = [
        "k": 10, "kb": 10, "kib": 10, "m": 20, "mb": 20, "mib": 20, "g": 30, "gb": 30, "gib": 30, "t": 40, "tb": 40,
        "tib": 40,
    ]

    private static func show(_ call: Invocation) async throws {
        struct Listing: Decodable {
            let largest: [StorageUse]
        }
        let uses: [StorageUse]
        if call.has(.mine) {
            guard call.operands.isEmpty else { throw CommandError.usage("give a user or --mine, and not both.") }
            uses = [try await NodeClient(call, as: .user()).json("GET", "/api/v1/storage")]
        } else if let user = call.operands.first {
            uses = [try await NodeClient(call, as: .operator).json("GET", UserCommand.path(of: user) + "/storage")]
        } else {
            let listing: Listing = try await NodeClient(call, as: .operator).json("GET", "/api/v1/cluster/storage")
            uses = listing.largest
        }
        list(uses, call)
    }

    /// Shows what the owner at a path keeps.
    static func show(at path: String, with client: NodeClient, _ call: Invocation) async throws {
        list([try await client.json("GET", path + "/storage")], call)
    }

    private static func list(_ uses: [StorageUse], _ call: Invocation) {
        call.list(uses, headings: ["NAME", "USED", "QUOTA"]) {
            [$0.userName, StorageUse.text(ofBytes: $0.usedBytes), quotaText(of: $0)]
        }
    }

    /// Sets the quota of the owner at a path to the second operand.
    static func setQuota(at path: String, _ call: Invocation) async throws {
        let bytes = try bytes(in: call.operands[1])
        let client = try NodeClient(call, as: .operator)

        if let bytes {
            try await client.send("PUT", path + "/quota", body: JSON.encode(["quotaBytes": bytes]))
        } else {
            try await client.send("DELETE", path + "/quota")
        }
        let use: StorageUse = try await client.json("GET", path + "/storage")
        let used = StorageUse.text(ofBytes: use.usedBytes)
        call.report(use, "\(use.userName) keeps \(used). Their quota is \(quotaText(of: use)).")
    }

    private static func quotaText(of use: StorageUse) -> String {
        let size = use.quotaBytes == 0 ? "unlimited" : StorageUse.text(ofBytes: use.quotaBytes)
        return use.defaultQuota ? "\(size) (default)" : size
    }

    /// Nil stands for the default. A bare number is refused, since people mean different units by it.
    private static func bytes(in typed: String) throws -> Int? {
        let text = typed.lowercased().filter { !$0.isWhitespace }
        if text == "default" { return nil }
        if text == "unlimited" { return 0 }
        let digits = text.prefix { !$0.isLetter }
        guard let number = Double(digits), let shift = unitShifts[String(text[digits.endIndex...])],
            let bytes = Int(exactly: (number * Double(1 << shift)).rounded()), bytes > 0
        else { throw CommandError.usage("SIZE must be a size such as 500MiB or 1.5GiB, \"unlimited\" or \"default\".") }
        return bytes
    }
}
