import TocsinReplication

/// A long time in which one node did not run.
package struct Downtime: FieldCodable {
    package var start: UnixMilliseconds = 0
    package var end: UnixMilliseconds = 0

    package init() {}

    package mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&start)
        try coder(&end)
    }
}
