import TocsinReplication

/// How far a device has said that it has its user's feed.
package struct Receipt: Sendable, WireCodable {
    /// The digest of the topics that the device had in view. It has passed over any topic that was shared later.
    private let viewDigest: UInt64
    /// By the owner whose records they are in.
    private var heads: [UserID: Heads]

    /// Receipts may arrive out of order, so it includes what an earlier one of the same view said.
    package init(viewDigest: UInt64, heads: [UserID: Heads], after earlier: Receipt?) {
        self.viewDigest = viewDigest
        self.heads = heads
        if let earlier, earlier.viewDigest == viewDigest { self.heads.merge(earlier.heads) { $0.union($1) } }
    }

    package func covers(_ message: StoredMessage, viewDigest: UInt64) -> Bool {
        self.viewDigest == viewDigest && heads[message.topic.owner]?.covers(message.dot) == true
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        viewDigest = try reader.word()
        heads = [:]
        for _ in 0..<(try reader.count()) {
            let owner: UserID = try reader.read()
            heads[owner] = try Heads(from: &reader)
        }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(word: viewDigest)
        writer.write(number: heads.count)
        for (owner, heads) in heads.sorted(by: { $0.key < $1.key }) {
            writer.write(owner)
            writer.write(heads)
        }
    }
}
