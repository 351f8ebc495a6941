extension EventLoop {
    /// Suspends the task for at least `duration`, or until it is cancelled. Callable from any task.
    package func sleep(for duration: Duration) async {
        let sleeper = Sleeper()
        await withTaskCancellationHandler {
            await withUnsafeContinuation { continuation in
                execute { sleeper.start(on: self, for: duration, resuming: continuation) }
            }
        } onCancel: {
            execute { sleeper.wake() }
        }
    }
}

/// `@unchecked Sendable`: its methods run only on the loop's thread.
private final class Sleeper: @unchecked Sendable {
    private enum State {
        case new
        case asleep(LoopTimer, UnsafeContinuation<Void, Never>)
        case awake
    }

    private var state = State.new

    func start(on loop: EventLoop, for duration: Duration, resuming continuation: UnsafeContinuation<Void, Never>) {
        guard case .new = state else { return continuation.resume() }
        let timer = LoopTimer(loop: loop)
        timer.start(after: duration) { self.wake() }
        state = .asleep(timer, continuation)
    }

    func wake() {
        if case .asleep(let timer, let continuation) = state {
            timer.close()
            continuation.resume()
        }
        state = .awake
    }
}
