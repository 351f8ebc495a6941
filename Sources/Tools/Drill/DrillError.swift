import Glibc

/// Why a local cluster could not be set up, or did not get to where it should.
package struct DrillError: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) {
        self.description = description
    }

    init(cannot attempt: String, code: Int32) {
        description = "cannot \(attempt): \(String(cString: strerror(code)))"
    }
}
