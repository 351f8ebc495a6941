import CLibuv
import Glibc

/// A detached thread whose name shows in `top` and in debuggers.
final class NamedThread {
    private let name: String
    private let body: @Sendable () -> Void

    private init(name: String, body: @escaping @Sendable () -> Void) {
        self.name = name
        self.body = body
    }

    static func start(name: String, _ body: @escaping @Sendable () -> Void) {
        var identifier = pthread_t()
        let argument = Unmanaged.passRetained(NamedThread(name: name, body: body)).toOpaque()
        let status = uv_thread_create(
            &identifier,
            { argument in
                guard let argument else { return }
                let thread = Unmanaged<NamedThread>.fromOpaque(argument).takeRetainedValue()
                tocsin_name_current_thread(thread.name)
                thread.body()
            },
            argument
        )
        guard status == 0 else { fatalError("Cannot start the thread \(name): \(describe(status: status))") }
        pthread_detach(identifier)
    }
}
