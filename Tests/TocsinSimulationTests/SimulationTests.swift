import Foundation
import Testing
import TocsinSimulation

@Suite struct SimulationTests {
    @Test(arguments: UInt64(1)...30) func promisesHold(seed: UInt64) {
        let violation = Simulation.run(seed: seed, nodeLimit: 5).violation
        #expect(violation == nil, "swift run -c release tocsin-simulator --seed \(seed) --max-nodes 5 --trace")
    }

    @Test(arguments: [UInt64(284), 677, 910, 1067, 1086, 2728, 2786, 4343, 5504, 6866, 8187, 8680, 8694, 13477])
    func promisesHoldInSeedsThatOnceFailed(
        seed: UInt64
    ) {
        #expect(Simulation.run(seed: seed, nodeLimit: Simulation.nodeLimit).violation == nil)
    }

    @Test func aSeedReplaysExactlyWhetherOrNotItIsTraced() {
        var lineCount = 0
        let traced = Simulation.run(seed: 7, nodeLimit: 4) { _ in lineCount += 1 }
        #expect(lineCount > 100)
        #expect(Simulation.run(seed: 7, nodeLimit: 4) == traced)
        #expect(Simulation.run(seed: 8, nodeLimit: 4).traceHash != traced.traceHash)
    }

    /// Each process orders its sets and dictionaries differently.
    @Test(arguments: UInt64(41)...43) func aSeedReplaysExactlyInAnotherProcess(seed: UInt64) throws {
        let (status, output) = try runSimulator("--seed", "\(seed)", "--max-nodes", "4")
        let hash = String(Simulation.run(seed: seed, nodeLimit: 4).traceHash, radix: 16)
        #expect(status == 0)
        #expect(output.hasSuffix(" \(hash)\n"))
    }

    @Test func accessPagingAndTheFeedKeepTheirPromises() throws {
        let (status, output) = try runSimulator("--paging", "--seeds", "6")
        #expect(status == 0, "\(output)")
    }

    @Test(arguments: [8, 28, 70, 73, 92, 323, 396, 512, 568, 617, 1436, 1764, 2954, 3203, 9240])
    func pagingKeepsItsPromisesInSeedsThatOnceFailed(
        seed: Int
    ) throws {
        let (status, output) = try runSimulator("--paging", "--seed", "\(seed)")
        #expect(status == 0, "\(output)")
    }

    @Test func aPagingSeedReplaysExactlyWhetherOrNotItIsTraced() throws {
        let plain = try runSimulator("--paging", "--seed", "7").output
        #expect(plain.contains("\ntrace "))
        #expect(try runSimulator("--paging", "--seed", "7", "--trace").output.hasSuffix(plain))
    }

    @Test func aBadOptionIsNamed() throws {
        let (status, output) = try runSimulator("--max-nodes", "26")
        #expect(status == 2)
        #expect(output.contains("--max-nodes needs a number from 1 to 25"))
    }

    @Test func anIdleNodeSaysLittle() throws {
        #expect(try Simulation.idleBytesPerSecond(nodeCount: 3) < 500)
    }

    private func runSimulator(_ arguments: String...) throws -> (status: Int32, output: String) {
        let (process, pipe) = (Process(), Pipe())
        process.executableURL = Bundle.main.bundleURL.appending(path: "tocsin-simulator")
        process.arguments = arguments
        (process.standardOutput, process.standardError) = (pipe, pipe)
        try process.run()
        let output = pipe.fileHandleForReading.readDataToEndOfFile()
        process.waitUntilExit()
        return (process.terminationStatus, String(decoding: output, as: UTF8.self))
    }
}
