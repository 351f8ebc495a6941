import Glibc

/// Why a drill, a load test or a local cluster could not be set up or go on.
package struct ToolError: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) {
        self.description = description
    }

    init(cannot attempt: String, code: Int32) {
        description = "cannot \(attempt): \(String(cString: strerror(code)))"
    }
}
