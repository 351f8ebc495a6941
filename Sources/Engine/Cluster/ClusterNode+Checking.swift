import TocsinEventLoop
import TocsinStore

extension ClusterNode {
    /// How many times as long as a step took, with its wait for the store, the check rests after it.
    private static let checkRestFactor = 9
    /// The same during a flood of messages. The check reads the whole file, which pushes their pages out of the cache.
    private static let floodedCheckRestFactor = 99
    private static let checkRetryDelay = Duration.seconds(1)

    /// Checks every row of the database once, in about a tenth of the store's time, while the node serves. During a
    /// flood it takes a hundredth.
    package func startCheckingDatabase(onDamage: @escaping @CoreActor (String) -> Void) {
        CoreActor.spawn { [self] in
            var check = RowCheck()
            while !check.isDone, !isStopped {
                let start = clock.uptime
                guard let next = try? await store.read({ [check] in try $0.advance(check) }) else {
                    await clock.sleep(for: Self.checkRetryDelay)
                    continue
                }
                check = next
                if let damage = check.damage { return onDamage(damage.findings.joined(separator: "; ")) }
                let factor = searches.isFlooded ? Self.floodedCheckRestFactor : Self.checkRestFactor
                await clock.sleep(for: (clock.uptime - start) * factor)
            }
        }
    }
}
