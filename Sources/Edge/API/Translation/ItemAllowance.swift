import Synchronization
import TocsinModel

/// Limits the items that are read from all of one document's lists together. A megabyte of tiny items in nested lists
/// would otherwise hold up the event loop.
final class ItemAllowance: Sendable {
    /// No request has room for this many real alerts.
    static let limit = 5000

    @TaskLocal fileprivate static var current: ItemAllowance?

    private let taken = Atomic(0)

    /// Whether another item may be read.
    static func take() -> Bool {
        guard let current else { return true }
        return current.taken.add(1, ordering: .relaxed).newValue <= limit
    }
}

extension JSON {
    /// For another program's payload, whose keys may have any letter case and whose type may have a `LenientList`.
    static func decodeLeniently<Value: Decodable>(_ type: Value.Type, from bytes: [UInt8]) throws(Problem) -> Value {
        try parse(bytes).decodeLeniently(type)
    }
}

extension JSONValue {
    func decodeLeniently<Value: Decodable>(_ type: Value.Type) throws(Problem) -> Value {
        let result: Result<Value, Problem> = ItemAllowance.$current.withValue(ItemAllowance()) {
            Result { () throws(Problem) in try decode(type, keys: .anyCase) }
        }
        return try result.get()
    }
}
