/// Encoded pages that streams have been sent lately, for those that fell behind and would otherwise each read and
/// encode the same pages again. The oldest make room.
struct PageHistory<Position: Hashable> {
    static var byteLimit: Int { 16 << 20 }
    /// What an entry costs besides its bytes.
    static var overhead: Int { 1024 }

    private var pages: [Position: (bytes: [UInt8], next: Position)] = [:]
    private var order: ArraySlice<Position> = []
    private var byteCount = 0

    subscript(position: Position) -> (bytes: [UInt8], next: Position)? { pages[position] }

    mutating func add(_ bytes: [UInt8], from position: Position, to next: Position) {
        guard position != next, pages[position] == nil else { return }
        pages[position] = (bytes, next)
        order.append(position)
        byteCount += bytes.count + Self.overhead
        while byteCount > Self.byteLimit, let oldest = order.popFirst() {
            byteCount -= (pages.removeValue(forKey: oldest)?.bytes.count ?? 0) + Self.overhead
        }
    }
}
