/// A value for one parameter of a statement.
package enum SQLValue: Equatable, Sendable {
    case null
    case integer(Int64)
    case blob([UInt8])
    case text(String)
}
