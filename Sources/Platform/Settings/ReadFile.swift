import Glibc
import TocsinText

/// Ample for settings, and it stops a path that was meant for something else from filling memory.
package let settingsFileByteLimit = 256 << 10

/// Reads a configuration file or a secret, from a pipe too, and returns its text as UTF-8. Bytes that are not UTF-8 in
/// a file without a byte-order mark are left for its parser to refuse, which can say where they are.
///
/// Errors leave out the path, because a secret is easily put where its file's path belongs.
package func readFile(at path: String, byteLimit: Int = settingsFileByteLimit) throws(SettingsError) -> [UInt8] {
    func failure() -> SettingsError {
        let code = errno
        return SettingsError("cannot read the file: \(String(cString: strerror(code)))")
    }
    guard let file = fopen(path, "re") else { throw failure() }
    defer { fclose(file) }
    var bytes = [UInt8](repeating: 0, count: byteLimit + 1)
    let count = Int(fread(&bytes, 1, bytes.count, file))
    guard ferror(file) == 0 else { throw failure() }
    guard count <= byteLimit else { throw SettingsError("the file is larger than \(byteLimit >> 10) KiB") }
    let text = DecodedText(Array(bytes.prefix(count)))
    if case .invalid(let charset) = text.fault {
        throw SettingsError("the file begins with the byte-order mark of \(charset), but is not \(charset) text")
    }
    return text.utf8
}
