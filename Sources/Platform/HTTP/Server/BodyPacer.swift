import TocsinEventLoop

/// Lets large bodies be read a slice at a time, so that hundreds which arrive together do not hold up their loop.
///
/// A slice is leave to read and not a lock, so a client that stalls keeps nobody waiting.
final class BodyPacer {
    static let sliceBytes = 64 << 10
    /// The most that one system call reads. So much of a body can arrive with its head, before it is known to be large.
    static let readBytes = 16 << 10
    private static let slicesPerTick = 4
    private static let tick = Duration.milliseconds(1)

    private let timer: LoopTimer
    private var line = SenderLine<ServerConnection>()

    init(loop: EventLoop) { timer = LoopTimer(loop: loop) }

    /// Calls the connection's `sliceArrived` when it is its turn.
    func askForSlice(for connection: ServerConnection, of sender: String) {
        if line.isEmpty { timer.start(after: Self.tick, repeating: Self.tick) { self.giveSlices() } }
        line.append(connection, from: sender)
    }

    func close() {
        timer.close()
        line = SenderLine()
    }

    private func giveSlices() {
        for _ in 0..<Self.slicesPerTick { line.popFirst()?.sliceArrived() }
        if line.isEmpty { timer.stop() }
    }
}

/// A queue in which senders take turns, however many items each has waiting.
struct SenderLine<Item> {
    private var senders: ArraySlice<String> = []
    private var items: [String: ArraySlice<Item>] = [:]

    var isEmpty: Bool { senders.isEmpty }

    mutating func append(_ item: Item, from sender: String) {
        if items[sender] == nil { senders.append(sender) }
        items[sender, default: []].append(item)
    }

    mutating func popFirst() -> Item? {
        guard let sender = senders.popFirst() else { return nil }
        let item = items[sender]?.popFirst()
        if items[sender]?.isEmpty == false { senders.append(sender) } else { items[sender] = nil }
        return item
    }
}
