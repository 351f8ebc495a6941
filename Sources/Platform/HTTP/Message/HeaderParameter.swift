/// The `name=value` pairs that follow semicolons in a header such as `Content-Type`.
package enum HeaderParameter {
    /// Later parameters are not looked at.
    private static let countLimit = 8

    /// The value without its quotes, unless it is empty. `name` is in lower case, and matches any case.
    package static func value(of name: String, in header: String) -> String? {
        guard header.utf8.contains(UInt8(ascii: ";")) else { return nil }
        for parameter in Array(header.utf8).split(separator: UInt8(ascii: ";"), maxSplits: countLimit) {
            guard let equals = parameter.firstIndex(of: UInt8(ascii: "=")),
                parameter[..<equals].trimmingBlanks.matches(name)
            else { continue }
            let value = parameter[(equals + 1)...].trimmingBlanks.filter { $0 != UInt8(ascii: "\"") }
            return value.isEmpty ? nil : String(decoding: value, as: UTF8.self)
        }
        return nil
    }
}
