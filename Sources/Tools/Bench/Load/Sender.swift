import TocsinEventLoop

enum Reply {
    case accepted(body: [UInt8])
    /// The server asked for less load, with a 503 or a 429.
    case refused
    case failed(String)

    var isAccepted: Bool { if case .accepted = self { true } else { false } }
}

/// Carries one request at a time.
@CoreActor
protocol Sender: AnyObject {
    /// Called once for each request that is not abandoned, and never from inside `send`.
    var onReply: ((Reply) -> Void)? { get set }

    func send(_ request: Request, marker: Marker?)
    /// Gives up on the request under way. The sender can be used again.
    func abandon()
    func close()
}
