import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel
import TocsinProcessSupport

@testable import TocsinDrill

/// One run of `tocsin drill`, with a temporary folder of its own.
@CoreActor
final class DrillRun {
    struct Result: Decodable {
        struct Broadcast: Decodable {
            var reachedBeforeFault: Int?
            var pagedAfterAcknowledgement: Int?
        }

        struct Heartbeat: Decodable {
            var alarms: Int
        }

        var kept: Bool
        var accepted: Int
        var neverPushed: Int?
        var pushedTwice: Int?
        var broadcast: Broadcast?
        var heartbeat: Heartbeat?
        var broken: [String]
        var notes: [String]
        var logs: String?
    }

    let folder = FileManager.default.temporaryDirectory.appending(path: "drill-test-\(UUID())").path
    let process: ChildProcess

    /// Starts the drill when a slot is free, and kills it if it outlasts `body`. `scenario` is the text of a file to run.
    static func run(
        _ arguments: [String] = [], scenario: String? = nil, environment: [String: String] = [:],
        _ body: @CoreActor (DrillRun) async throws -> Void
    ) async throws {
        try await ProcessTests.withSlot {
            let run = try DrillRun(arguments, scenario: scenario, environment: environment)
            defer { run.process.send(.kill) }
            try await body(run)
        }
    }

    private init(_ arguments: [String], scenario: String?, environment: [String: String]) throws {
        try FileManager.default.createDirectory(atPath: folder + "/tmp", withIntermediateDirectories: true)
        try scenario?.write(toFile: folder + "/own.drill", atomically: false, encoding: .utf8)
        process = try ChildProcess(
            ProcessTests.binary,
            ["drill", "--json", "--seed", "7"] + arguments + (scenario == nil ? [] : [folder + "/own.drill"]),
            environment: environment.merging(["TMPDIR": folder + "/tmp"]) { $1 }, logFile: folder + "/output")
    }

    deinit {
        try? FileManager.default.removeItem(atPath: folder)
    }

    var leftovers: [String] {
        get throws { try FileManager.default.contentsOfDirectory(atPath: folder + "/tmp") }
    }

    func waitForLine(_ text: String) async throws {
        try await Wait.until("the drill says \(text):\n\(process.output)") { process.output.contains(text) }
    }

    func result(status: Int32 = 0) async throws -> Result {
        let exit = try await process.waitForExit(within: .seconds(240))
        #expect(exit == .code(status), "\(process.output)")
        let line = try #require(process.output.split(separator: "\n").last)
        return try JSON.decode(Result.self, from: Array(line.utf8))
    }
}
