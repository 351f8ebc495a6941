/// The upstream server that wakes ntfy's iOS app.
package struct NtfySettings: Sendable {
    static var rows: [Setting] { [] }
}
