/// How clients reach a node: over HTTPS, through proxies, and from other sites' pages.
package struct ClientAccessSettings: Sendable {
    static var rows: [Setting] { [] }

    func check() throws(SettingsError) {}
}
