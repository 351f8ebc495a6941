import Foundation
import TocsinEventLoop
import TocsinHarness
import TocsinProcessSupport

/// A running imitation of a push service, from Tests/StandIns. `standin.py` describes the files that it talks through.
@CoreActor
struct StandIn {
    private struct Script<Answer: Encodable>: Encodable {
        var key: String
        var answers: [Answer]
    }

    static let python = Rig.path(".build/python/bin/python")

    let folder: String
    /// What the stand-in said when it was ready.
    private let facts: [String: String]

    var caFile: String { "\(folder)/ca.pem" }

    subscript(fact: String) -> String { facts[fact] ?? "" }

    /// Runs `name`.py for as long as `body` takes. Throws if it has printed anything, such as a traceback.
    static func run(
        _ name: String, arguments: [String] = [], _ body: @CoreActor (StandIn) async throws -> Void
    ) async throws {
        try await ProcessTests.withSlot { try await runInSlot(name, arguments: arguments, body) }
    }

    private static func runInSlot(
        _ name: String, arguments: [String], _ body: @CoreActor (StandIn) async throws -> Void
    ) async throws {
        let files = FileManager.default
        guard files.fileExists(atPath: python) else { throw ToolError("run Tests/StandIns/prepare.sh first") }
        let folder = files.temporaryDirectory.appending(path: "tocsin-\(name)-\(UUID().uuidString)").path
        try files.createDirectory(atPath: folder, withIntermediateDirectories: true)
        defer { try? files.removeItem(atPath: folder) }
        let child = try ChildProcess(
            python, [Rig.path("Tests/StandIns/\(name).py"), folder] + arguments, logFile: "\(folder)/output")
        let ready = "\(folder)/ready.json"
        var failure: (any Error)?
        do {
            try await Wait.until("\(name).py listens") { files.fileExists(atPath: ready) || child.exit != nil }
            let facts = try JSONDecoder().decode([String: String].self, from: Data(contentsOf: URL(filePath: ready)))
            try await body(StandIn(folder: folder, facts: facts))
        } catch {
            failure = error
        }
        child.send(.kill)
        try await child.waitForExit()
        guard child.output.isEmpty else { throw ToolError("\(name).py printed: \(child.output.suffix(4_000))") }
        if let failure { throw failure }
    }

    /// The stand-in gives these answers to its next requests about `key`, and its own after them.
    func script(_ key: String, _ answers: [some Encodable]) throws {
        let file = try FileHandle(forWritingTo: URL(filePath: "\(folder)/script.jsonl"))
        defer { try? file.close() }
        try file.seekToEnd()
        try file.write(contentsOf: JSONEncoder().encode(Script(key: key, answers: answers)) + [UInt8(ascii: "\n")])
    }

    /// Everything that the stand-in has recorded, in order.
    func received<Request: Decodable>(as type: Request.Type = Request.self) throws -> [Request] {
        try Data(contentsOf: URL(filePath: "\(folder)/received.jsonl"))
            .split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false).dropLast()
            .map { try JSONDecoder().decode(type, from: $0) }
    }
}
