import TocsinReplication

/// A delayed message that a node released while it was cut off, and that may have been cancelled or put off elsewhere.
package struct UnconfirmedRelease: FieldCodable {
    /// The name of the register in which the message waited.
    package var register = ""
    /// The stamp with which the release emptied that register.
    package var emptiedAt = Stamp.zero
    /// The message's title as it was sent, which tells it from a twin that another node released.
    package var title = ""
    package var key: String?

    package init() {}

    package mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&register)
        try coder(&emptiedAt)
        try coder(&title)
        try coder(&key)
    }
}
