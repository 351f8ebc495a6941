/// Encoded pages that streams have been sent lately, for those that fell behind and would otherwise each read and
/// encode the same pages again. The oldest make room.
struct PageHistory<Place: Hashable> {
    static var byteLimit: Int { 16 << 20 }
    /// What an entry costs besides its bytes.
    static var overhead: Int { 1024 }

    private var pages: [Place: (bytes: [UInt8], next: Place)] = [:]
    private var order: ArraySlice<Place> = []
    private var byteCount = 0

    subscript(place: Place) -> (bytes: [UInt8], next: Place)? { pages[place] }

    mutating func add(_ bytes: [UInt8], from place: Place, to next: Place) {
        guard place != next, pages[place] == nil else { return }
        pages[place] = (bytes, next)
        order.append(place)
        byteCount += bytes.count + Self.overhead
        while byteCount > Self.byteLimit, let oldest = order.popFirst() {
            byteCount -= (pages.removeValue(forKey: oldest)?.bytes.count ?? 0) + Self.overhead
        }
    }
}
