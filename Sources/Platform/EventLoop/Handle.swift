import CLibuv

/// An object that wraps one libuv handle.
protocol HandleOwner: AnyObject {
    func close()
}

/// The memory of a libuv handle. It keeps its owner alive from `open` until libuv's close callback.
struct Handle<Raw> {
    /// Nil unless the handle is open.
    private(set) var pointer: UnsafeMutablePointer<Raw>?

    /// Returns the status of `initialize`, and stays closed unless that is zero.
    @discardableResult
    mutating func open(
        on loop: EventLoop,
        owner: some HandleOwner,
        initialize: (UnsafeMutablePointer<uv_loop_t>, UnsafeMutablePointer<Raw>) -> Int32
    ) -> Int32 {
        loop.checkIsolated()
        let memory = UnsafeMutablePointer<Raw>.allocate(capacity: 1)
        let status = initialize(loop.raw, memory)
        guard status == 0 else {
            memory.deallocate()
            return status
        }
        uv_handle_set_data(memory.asHandle, Unmanaged<AnyObject>.passRetained(owner).toOpaque())
        pointer = memory
        return 0
    }

    mutating func close() {
        guard let memory = pointer.take() else { return }
        uv_close(memory.asHandle) { handle in
            guard let handle else { return }
            Unmanaged<AnyObject>.fromOpaque(handle.pointee.data).release()
            handle.deallocate()
        }
    }
}

extension HandleOwner {
    /// The object behind the handle that libuv passed to a callback.
    static func owning<Raw>(_ handle: UnsafeMutablePointer<Raw>?) -> Self? {
        handle.map { Unmanaged<Self>.fromOpaque(uv_handle_get_data($0.asHandle)).takeUnretainedValue() }
    }
}

/// Closes a handle that is still open when its loop stops.
func closeAbandoned(_ handle: UnsafeMutablePointer<uv_handle_t>?) {
    guard let handle, uv_is_closing(handle) == 0 else { return }
    guard let data = handle.pointee.data else { return uv_close(handle, nil) }
    (Unmanaged<AnyObject>.fromOpaque(data).takeUnretainedValue() as? any HandleOwner)?.close()
}

// libuv's handle types share their leading fields, and its functions expect these casts.
extension UnsafeMutablePointer {
    var asHandle: UnsafeMutablePointer<uv_handle_t> {
        UnsafeMutableRawPointer(self).assumingMemoryBound(to: uv_handle_t.self)
    }

    var asStream: UnsafeMutablePointer<uv_stream_t> {
        UnsafeMutableRawPointer(self).assumingMemoryBound(to: uv_stream_t.self)
    }
}
