import CLibuv
import Glibc

/// Turns a signal into a callback on the loop, in place of its default action, until `close()`.
package final class SignalWatcher: HandleOwner {
    private var handle = Handle<uv_signal_t>()
    private var fire: (() -> Void)?

    package init(loop: EventLoop, signal: Int32, _ fire: @escaping () -> Void) {
        self.fire = fire
        var status = handle.open(on: loop, owner: self, initialize: uv_signal_init)
        if let watcher = handle.pointer {
            status = uv_signal_start(watcher, { watcher, _ in SignalWatcher.owning(watcher)?.fire?() }, signal)
        }
        precondition(status == 0, "Cannot watch signal \(signal): \(describe(status: status))")
        // Swift's pool threads block signals and pass that on to threads they start, which could leave none to take it.
        var signals = sigset_t()
        sigemptyset(&signals)
        sigaddset(&signals, signal)
        pthread_sigmask(SIG_UNBLOCK, &signals, nil)
    }

    package func close() {
        handle.close()
        fire = nil
    }
}
