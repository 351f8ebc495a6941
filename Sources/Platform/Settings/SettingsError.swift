/// Says which setting is wrong, where it came from and what would be right. It never holds a secret.
package struct SettingsError: Error, Equatable, CustomStringConvertible {
    package let description: String

    init(_ description: String) {
        self.description = description
    }
}
