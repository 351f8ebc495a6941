/// The OpenID Connect provider whose users may sign in.
package struct OIDCSettings: Sendable {
    static var rows: [Setting] { [] }

    func check() throws(SettingsError) {}
}
