import FoundationEssentials
import TocsinKit
import TocsinText
import TocsinUnicode

/// The nodes that a command calls, and the credentials with which it calls them.
extension Invocation {
    static let defaultNodes = ["http://127.0.0.1:7700"]

    /// The command line's one parser of addresses. Each comes back with a scheme, and without a slash at its end.
    static func nodes(in list: String) throws(CommandError) -> [String] {
        do {
            return try NodeAddress.list(list, scheme: "http").map(\.absoluteString)
        } catch {
            throw .usage(error.description)
        }
    }

    /// The nodes in the option, or else those in `TOCSIN_URL`.
    func givenNodes(_ option: Option = .url) throws(CommandError) -> [String]? {
        guard let list = self[option] ?? environment["TOCSIN_URL"] else { return nil }
        return try Self.nodes(in: list)
    }

    var caFile: String? { environment["TOCSIN_CA_FILE"] }

    var userToken: String? { environment["TOCSIN_TOKEN"]?.withoutOuterSpaces }

    var hasOperatorToken: Bool {
        ["TOCSIN_ADMIN_TOKEN", "TOCSIN_ADMIN_TOKEN_FILE"].contains { environment[$0] != nil }
    }

    func operatorToken() throws(CommandError) -> String {
        if let token = environment["TOCSIN_ADMIN_TOKEN"] { return token.withoutOuterSpaces }
        if let path = environment["TOCSIN_ADMIN_TOKEN_FILE"] {
            guard let data = FileManager.default.contents(atPath: path) else {
                throw CommandError("cannot read \(path), which TOCSIN_ADMIN_TOKEN_FILE names.")
            }
            return DecodedText(Array(data)).string.withoutOuterSpaces
        }
        guard let userToken else {
            throw CommandError(
                "this needs the operator's token. Set TOCSIN_ADMIN_TOKEN, or set TOCSIN_ADMIN_TOKEN_FILE to the "
                    + "file admin-token in a node's data folder.")
        }
        return userToken
    }
}
