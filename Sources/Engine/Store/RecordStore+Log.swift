extension RecordStore {
    package func setLogLength(_ length: LogLength) { log.length = length }

    /// Has `run` do most of each checkpoint on another thread, where `onFailure` is called too.
    package func checkpointInBackground(
        run: @escaping (@escaping @Sendable () -> Void) -> Void, onFailure: @escaping @Sendable (any Error) -> Void
    ) throws {
        guard let filePath else { return }
        try log.copyInBackground(path: filePath, run: run, onFailure: onFailure)
    }
}
