/// Remembers the values that were used last, up to a total cost.
///
/// Entries are kept in two generations. When the newer is full, the older is dropped, and reading an entry moves it to
/// the newer. So every operation takes constant time, and what is in use is never forgotten.
@usableFromInline
package struct BoundedCache<Key: Hashable, Value> {
    @usableFromInline let generationLimit: Int
    @usableFromInline let cost: (Value) -> Int
    @usableFromInline var newer: [Key: Value] = [:]
    @usableFromInline var older: [Key: Value] = [:]
    @usableFromInline var newerCost = 0

    /// By default each entry costs one.
    @inlinable package init(limit: Int, cost: @escaping (Value) -> Int = { _ in 1 }) {
        generationLimit = max(1, limit / 2)
        self.cost = cost
    }

    @inlinable package var isEmpty: Bool { newer.isEmpty && older.isEmpty }

    @inlinable package subscript(key: Key) -> Value? {
        mutating get {
            if let value = newer[key] { return value }
            guard let value = older.removeValue(forKey: key) else { return nil }
            insert(value, for: key)
            return value
        }
        set {
            remove(key)
            if let newValue { insert(newValue, for: key) }
        }
    }

    /// Changes a value without copying it. An absent one stays absent.
    @inlinable package mutating func update(_ key: Key, _ change: (inout Value) -> Void) {
        guard var value = remove(key) else { return }
        change(&value)
        insert(value, for: key)
    }

    @discardableResult
    @inlinable package mutating func remove(_ key: Key) -> Value? {
        guard let value = newer.removeValue(forKey: key) else { return older.removeValue(forKey: key) }
        newerCost -= cost(value)
        return value
    }

    @inlinable package mutating func removeAll() {
        newer = [:]
        older = [:]
        newerCost = 0
    }

    /// It looks at every key.
    @inlinable package mutating func removeAll(where isRemoved: (Key) -> Bool) {
        for key in newer.keys.filter(isRemoved) + older.keys.filter(isRemoved) { remove(key) }
    }

    /// The keys of the values that match, in no particular order. It looks at every value, and counts as no use.
    @inlinable package func keys(where matches: (Value) -> Bool) -> [Key] {
        [newer, older].flatMap { generation in generation.compactMap { matches($0.value) ? $0.key : nil } }
    }

    @inlinable mutating func insert(_ value: Value, for key: Key) {
        if newerCost >= generationLimit {
            older = newer
            newer = [:]
            newerCost = 0
        }
        newer[key] = value
        newerCost += cost(value)
    }
}
