import TocsinEventLoop
import TocsinFeed
import TocsinHTTP
import TocsinModel

/// Where a stream's bytes go. `ResponseStream` gives the contract, and tests have one that stalls when they say.
protocol StreamOutput: AnyObject, Sendable {
    var backlogByteCount: Int { get }
    func write(_ bytes: [UInt8])
    func finish()
    func abort()
    func onDrain(_ callback: @escaping @Sendable () -> Void)
    func onClose(_ callback: @escaping @Sendable () -> Void)
}

extension ResponseStream: StreamOutput {}

/// Where a stream begins.
enum StreamStart {
    /// A position that `Feed` has just given as its end.
    case end(FeedPosition)
    case cursor(FeedPosition)
    case after(any StreamPrelude)
}

/// What a stream is sent before the feed, a batch at a time.
@CoreActor
protocol StreamPrelude: AnyObject, Sendable {
    var isDone: Bool { get }
    /// Where the feed goes on once it is done. Nil if the stream ends there.
    var livePosition: FeedPosition? { get }
    func nextBatch() async throws(Problem) -> [UInt8]
}
