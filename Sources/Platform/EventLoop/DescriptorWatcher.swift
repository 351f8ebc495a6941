import CLibuv

/// Reports when a socket that a C library owns is ready. Close the watcher before the socket.
package final class DescriptorWatcher: HandleOwner {
    package struct Events: OptionSet, Sendable {
        package static let readable = Events(rawValue: Int32(UV_READABLE.rawValue))
        package static let writable = Events(rawValue: Int32(UV_WRITABLE.rawValue))

        package let rawValue: Int32

        package init(rawValue: Int32) {
            self.rawValue = rawValue
        }
    }

    private var handle = Handle<uv_poll_t>()
    private var wanted: Events = []
    private var onReady: ((Events) -> Void)?

    /// Fails for a descriptor that cannot be polled, or that the loop already watches.
    package init?(loop: EventLoop, descriptor: Int32, onReady: @escaping (Events) -> Void) {
        self.onReady = onReady
        guard handle.open(on: loop, owner: self, initialize: { uv_poll_init($0, $1, descriptor) }) == 0 else {
            return nil
        }
    }

    /// Replaces the events of interest. A failed socket counts as ready, so that its owner meets the error.
    package func watch(_ events: Events) {
        guard let poll = handle.pointer else { return }
        wanted = events
        uv_poll_start(poll, events.rawValue) { poll, status, events in
            DescriptorWatcher.owning(poll)?.polled(status: status, events: Events(rawValue: events))
        }
    }

    package func close() {
        handle.close()
        onReady = nil
    }

    private func polled(status: Int32, events: Events) {
        // libuv stops watching a socket that reports an error.
        if status < 0 { watch(wanted) }
        onReady?(status < 0 ? wanted : events)
    }
}
