import FoundationEssentials
import TocsinEventLoop

/// What all tests that start processes share.
@CoreActor
package enum ProcessTests {
    /// The `tocsin` that was built beside the tests.
    package nonisolated static let binary = URL(filePath: "/proc/self/exe").resolvingSymlinksInPath()
        .deletingLastPathComponent().appending(path: "tocsin").path

    /// More clusters at once would starve each other's heartbeats on a small machine.
    private static var freeSlots = 4
    private static var waiting: [CheckedContinuation<Void, Never>] = []

    /// Runs `body` once fewer than the limit of other tests are running processes. A nested call runs at once.
    ///
    /// Swift Testing starts every test at the same moment, so a test must call this before it starts any process.
    package static func withSlot(_ body: @CoreActor () async throws -> Void) async throws {
        guard !Slot.isHeld else { return try await body() }
        if freeSlots > 0 {
            freeSlots -= 1
        } else {
            await withCheckedContinuation { waiting.append($0) }
        }
        defer {
            if waiting.isEmpty { freeSlots += 1 } else { waiting.removeFirst().resume() }
        }
        try await Slot.$isHeld.withValue(true) { try await body() }
    }
}

private enum Slot {
    @TaskLocal static var isHeld = false
}
