import TocsinEventLoop
import TocsinStore

extension ClusterNode {
    /// How many times as long as a step took, with its wait for the store, the check rests after it.
    private static let checkRestFactor = 9
    private static let checkRetryDelay = Duration.seconds(1)

    /// Checks every row of the database once, in about a tenth of the store's time, while the node serves.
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
                await clock.sleep(for: (clock.uptime - start) * Self.checkRestFactor)
            }
        }
    }
}
