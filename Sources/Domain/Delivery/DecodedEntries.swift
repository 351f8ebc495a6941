import TocsinCollections
import TocsinRecords
import TocsinReplication

/// The entries that are being pushed.
struct DecodedEntries {
    static let byteLimit = 8 << 20

    private struct Key: Hashable {
        let topic: TopicID
        let id: String
        let version: Version
    }

    /// An entry comes to be held about four times: as it is stored, as a message, as JSON and as a payload.
    private var cache = BoundedCache<Key, DecodedEntry>(limit: byteLimit) { 4096 + 4 * $0.stored.byteCount }

    mutating func entry(for stored: StoredMessage) -> DecodedEntry {
        let key = Key(topic: stored.topic, id: stored.id, version: stored.version)
        if let known = cache[key] { return known }
        let entry = DecodedEntry(stored)
        cache[key] = entry
        return entry
    }
}
