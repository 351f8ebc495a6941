import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// Runs the binary with one credential and one home, as somebody at a shell would.
@CoreActor
struct Shell {
    let rig: Rig
    var environment: [String: String]

    init(operatorOf rig: Rig) {
        self.init(rig, user: nil)
        environment["TOCSIN_ADMIN_TOKEN"] = rig.cluster.adminToken
    }

    init(_ rig: Rig, user: APIClient?) {
        self.rig = rig
        environment = [
            "TOCSIN_URL": rig.urls.map(\.absoluteString).joined(separator: ","), "TOCSIN_HOME": rig.newPath(),
            "PATH": URL(filePath: Rig.binary).deletingLastPathComponent().path + ":/usr/bin:/bin",
        ]
        environment["TOCSIN_TOKEN"] = user?.token
    }

    @discardableResult
    func run(_ line: String, exitsWith code: Int32 = 0, sourceLocation: SourceLocation = #_sourceLocation) async throws
        -> String
    {
        let child = try start(line)
        let exit = try await child.waitForExit()
        try #require(exit == .code(code), "\(line): \(child.output)", sourceLocation: sourceLocation)
        try? await rig.cluster.waitUntilReplicated()
        return child.output
    }

    func start(_ line: String) throws -> ChildProcess {
        try ChildProcess("bash", ["-c", line], environment: environment, logFile: rig.newPath())
    }

    func json<Value: Decodable>(_ line: String, as type: Value.Type) async throws -> [Value] {
        try await run(line + " --json").split(separator: "\n").map { try JSON.decode(type, from: Array($0.utf8)) }
    }

    /// Lists incidents until they are as expected, since the feed may bring them a moment after their messages.
    @discardableResult
    func waitForIncidents(_ options: String = "", until isExpected: ([Incident]) -> Bool) async throws -> [Incident] {
        var found: [Incident] = []
        try await Wait.until("the incidents are as expected, and not \(found)") {
            found = try await json("tocsin incidents \(options)", as: Incident.self)
            return isExpected(found)
        }
        return found
    }

    /// Each line must end with the status, and name the cause.
    func expectFailures(_ status: Int32, _ cases: KeyValuePairs<String, String>) async throws {
        for (line, cause) in cases {
            let child = try start(line)
            #expect(try await child.waitForExit() == .code(status), "\(line): \(child.output)")
            #expect(child.output.contains(cause), "\(line): \(child.output)")
        }
    }
}
