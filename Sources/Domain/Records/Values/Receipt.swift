import TocsinReplication

/// How far a device has said that it has its user's feed.
struct Receipt: WireCodable {
    private struct Part: WireCodable {
        let owner: Scope
        let heads: Heads

        func write(to writer: inout ByteWriter) {
            writer.write(owner)
            writer.write(heads)
        }

        init(owner: Scope, heads: Heads) { (self.owner, self.heads) = (owner, heads) }
        init(from reader: inout ByteReader) throws(WireError) {
            (owner, heads) = (try reader.read(), try reader.read())
        }
    }

    /// The `FeedView.digest` that the device had. It has passed over any topic that was shared later.
    private let view: UInt64
    private let parts: [Part]

    /// Receipts may arrive out of order, so it includes what an earlier one of the same view said.
    init(_ position: FeedPosition, after earlier: Receipt?) {
        view = position.view ?? 0
        let known = earlier?.view == view ? earlier?.parts ?? [] : []
        parts = position.places.map { owner, place in
            Part(
                owner: owner.scope, heads: place.heads.union(known.first { $0.owner == owner.scope }?.heads ?? Heads()))
        }
    }

    func covers(_ message: Record, in current: FeedView) -> Bool {
        view == current.digest && parts.contains { $0.owner == message.key.scope.owner && $0.heads.covers(message.dot) }
    }

    init(from reader: inout ByteReader) throws(WireError) { (view, parts) = (try reader.word(), try reader.read()) }

    func write(to writer: inout ByteWriter) {
        writer.write(word: view)
        writer.write(parts)
    }
}
