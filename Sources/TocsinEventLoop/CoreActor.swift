/// The home of replication, messaging and push. Its code and the libuv callbacks of `loop` share one thread.
@globalActor
package actor CoreActor {
    package static let shared = CoreActor()
    package static let loop = EventLoop(name: "tocsin-core")

    package nonisolated var unownedExecutor: UnownedSerialExecutor {
        Self.loop.asUnownedSerialExecutor()
    }
}
