import TocsinReplication

/// What one dispatcher says to another about topics that change hands.
struct HandoverMessage: Equatable, Sendable, WireCodable {
    /// The answer to a claim. The sender starts no more of the topic's pushes as its owner without a claim of its own.
    struct ClosingRecord: Equatable, Sendable, WireCodable {
        let topic: Scope
        /// The topic's workers, as the sender sees them.
        let workers: [NodeName]
        /// All that the sender knows to have been pushed, and what it still has in flight.
        let progress: Progress

        func write(to writer: inout ByteWriter) {
            writer.write(topic)
            writer.write(workers)
            writer.write(progress)
        }
    }

    /// The topics that the sender has come to own.
    var claims: [Scope] = []
    var closingRecords: [ClosingRecord] = []
    /// The sender is about to stop, and waits to hear that this message and those before it have arrived.
    var isFarewell = false
    var confirmsFarewell = false

    func write(to writer: inout ByteWriter) {
        writer.write(claims)
        writer.write(closingRecords)
        writer.write(isFarewell)
        writer.write(confirmsFarewell)
    }
}

extension HandoverMessage {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            claims: try reader.read(), closingRecords: try reader.read(), isFarewell: try reader.flag(),
            confirmsFarewell: try reader.flag())
    }
}

extension HandoverMessage.ClosingRecord {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(topic: try reader.read(), workers: try reader.read(), progress: try reader.read())
    }
}

/// Gathers one turn's claims and closing records into few messages.
struct HandoverOutbox: Sendable {
    /// A message ends with the first item that takes it past about this size.
    private static let messageBytes = 256 << 10

    private var open: [NodeName: (message: HandoverMessage, byteCount: Int)] = [:]
    private var full: [DispatchAction] = []

    var isEmpty: Bool { open.isEmpty && full.isEmpty }

    mutating func claim(_ topic: Scope, from peer: NodeName) {
        add(Scope.byteCount, for: peer) { $0.claims.append(topic) }
    }

    mutating func send(_ record: HandoverMessage.ClosingRecord, to peer: NodeName) {
        add(record.wireBytes.count, for: peer) { $0.closingRecords.append(record) }
    }

    mutating func sayFarewell(to peer: NodeName) { add(0, for: peer) { $0.isFarewell = true } }

    mutating func confirmFarewell(of peer: NodeName) { add(0, for: peer) { $0.confirmsFarewell = true } }

    mutating func takeActions() -> [DispatchAction] {
        for peer in open.keys.sorted() { close(peer) }
        defer { full = [] }
        return full
    }

    private mutating func add(_ byteCount: Int, for peer: NodeName, _ change: (inout HandoverMessage) -> Void) {
        var entry = open.removeValue(forKey: peer) ?? (HandoverMessage(), 0)
        change(&entry.message)
        entry.byteCount += byteCount
        open[peer] = entry
        if entry.byteCount >= Self.messageBytes { close(peer) }
    }

    private mutating func close(_ peer: NodeName) {
        guard let message = open.removeValue(forKey: peer)?.message else { return }
        full.append(.tell(peer, .dispatch(message.wireBytes)))
    }
}
