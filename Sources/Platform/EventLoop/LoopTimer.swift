import CLibuv

/// A timer with millisecond resolution. It is made and used on its loop, and lives until `close()`.
package final class LoopTimer: HandleOwner {
    private var handle = Handle<uv_timer_t>()
    private var fire: (() -> Void)?

    package init(loop: EventLoop) {
        handle.open(on: loop, owner: self, initialize: uv_timer_init)
    }

    /// Calls `fire` once `delay` has passed, and then at every `interval`. Replaces an earlier schedule.
    package func start(after delay: Duration, repeating interval: Duration? = nil, _ fire: @escaping () -> Void) {
        guard let timer = handle.pointer else { return }
        self.fire = fire
        // libuv counts from the time it cached for this turn. Refreshing that time instead, or passing it zero, would
        // let timers that restart themselves run forever without a poll between them.
        let due = UInt64((SystemClock.monotonic + .milliseconds(delay.timerMilliseconds)).timerMilliseconds)
        let cached = uv_now(timer.pointee.loop)
        let period = interval.map { max(1, $0.timerMilliseconds) } ?? 0
        uv_timer_start(timer, { LoopTimer.owning($0)?.fired() }, max(due, cached + 1) - cached, UInt64(period))
    }

    /// Cancels the schedule. The timer can be started again.
    package func stop() {
        guard let timer = handle.pointer else { return }
        uv_timer_stop(timer)
        fire = nil
    }

    package func close() {
        handle.close()
        fire = nil
    }

    private func fired() {
        let repeats = handle.pointer.map { uv_timer_get_repeat($0) != 0 } ?? false
        let callback = repeats ? fire : fire.take()
        callback?()
    }
}
