import TocsinEventLoop

/// Load on a cluster, faults, and a check of what happened. A drill runs once.
@CoreActor
package protocol Drill: AnyObject, Sendable {
    /// The history so far.
    var history: History { get }

    /// A broken promise is in the report, and is not thrown. It cleans up even when it is cancelled.
    func run() async throws -> Report

    /// Asks the drill to go on to its checks now. False if it cannot, and can only be cancelled.
    func endEarly() -> Bool
}
