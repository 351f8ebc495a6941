import Foundation
import Testing
import TocsinHarness

@testable import TocsinDrill

struct ScenarioTests {
    @Test func theBinaryCarriesExactlyTheFilesOfTheCheckout() throws {
        let folder = URL(filePath: #filePath).appending(path: "../../../cluster/drills").standardized.path
        let files = try FileManager.default.contentsOfDirectory(atPath: folder).map {
            try Scenario(file: "\(folder)/\($0)")
        }
        #expect(try Scenario.builtIn.sorted { $0.name < $1.name } == files.sorted { $0.name < $1.name })
        #expect(files.allSatisfy { !$0.summary.isEmpty })
    }

    @Test func theDefaultKillsTheOwner() throws {
        #expect(try Scenario.chosen(by: nil).map(\.name) == ["kill-owner"])
    }

    @Test func stepsKeepTheirLines() throws {
        let text = "nodes 4 # four\r\ndemand no-repeats\r\n\r\nadd 1\r\nkill standby node5\r\nskew node1 -2h\r\n"
        let scenario = try Scenario(name: "mine", text: text, origin: "mine.drill")
        #expect(scenario.nodeCount == 4 && scenario.forbidsRepeats)
        #expect(
            scenario.steps == [
                .init(line: 4, action: .add(count: 1)), .init(line: 5, action: .apply(.kill, [.rank(1), .number(5)])),
                .init(line: 6, action: .skew(.number(1), milliseconds: -7_200_000)),
            ])
    }

    @Test(arguments: [
        ("explode node1", "there is no step \"explode\""), ("kill", "kill NODE..."), ("kill node4", "node1 to node3"),
        ("wait 3", "wait TIME"), ("wait -1s", "wait TIME"), ("wait 99999999999999999999d", "wait TIME"),
        ("skew node1 +9999d", "skew NODE OFFSET"), ("cut node1 node1", "two different nodes"),
        ("add 23", "from 1 to 22"), ("heal node1", "takes nothing"), ("silence", "needs \"check PERIOD GRACE\""),
        ("nodes 5", "before the first step"),
    ])
    func anErrorNamesItsLine(line: String, cause: String) {
        let error = #expect(throws: ToolError.self) {
            try Scenario(name: "bad", text: "# A comment\nwait 1s\n\n\(line)\n", origin: "bad.drill")
        }
        #expect(error?.description.hasPrefix("bad.drill, line 4: ") == true)
        #expect(error?.description.contains(cause) == true)
    }

    @Test(arguments: [
        ("broadcast", "needs \"devices COUNT\""), ("devices 2\nwait 1s", "needs a \"broadcast\" step"),
        ("devices 20001", "from 1 to 20000"), ("demand twice-under 0%", "1% to 100%"),
        ("devices 2\nawait-devices 1", "must come after"), ("devices 2\nbroadcast\nawait-devices 3", "from 1 to 2"),
        ("devices 2\nbroadcast\nbroadcast", "only one"), ("devices 2\nbroadcast every 1s", "5s to 30s"),
        ("devices 2\nbroadcast\nacknowledge third", "a broadcast that repeats"),
    ])
    func aBroadcastThatCannotRunIsRefused(text: String, cause: String) {
        let error = #expect(throws: ToolError.self) { try Scenario(name: "bad", text: text, origin: "bad.drill") }
        #expect(error?.description.contains(cause) == true)
    }

    @Test(arguments: ["kill-ownr", "./missing.drill", "/dev/null", "/"])
    func aChoiceThatIsNoScenarioIsNamed(choice: String) {
        let error = #expect(throws: ToolError.self) { try Scenario.chosen(by: choice) }
        #expect(error?.description.contains(choice) == true)
    }

    @Test func aSeedFixesTheRandomMix() {
        func rounds(seed: UInt64) -> [Scenario.Action] {
            var mix = RandomMix(seed: seed)
            return (0..<5).flatMap { _ in mix.round(among: [1, 2, 3, 4, 5]) }
        }
        #expect(rounds(seed: 1) == rounds(seed: 1))
        #expect(rounds(seed: 1) != rounds(seed: 2))
    }
}
