/// One header or pseudo-header of HTTP/2.
package struct HeaderField: Equatable, Sendable {
    /// In lower case.
    package let name: String
    package let value: String
    /// False keeps it out of the HPACK table, where a secret is unsafe and a value that never recurs pushes out others.
    let isIndexed: Bool

    package init(_ name: String, _ value: String, isIndexed: Bool = true) {
        self.name = name
        self.value = value
        self.isIndexed = isIndexed
    }
}
