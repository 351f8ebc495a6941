import Foundation
import Observation
import TocsinKit

/// The sign-in screen.
@MainActor @Observable
public final class SignInModel {
    /// One address or several, as the user typed them. Without a scheme it is https.
    public var server = ""
    public var name = ""
    public var password = ""
    public let offersSingleSignOn: Bool
    public private(set) var isBusy = false
    public private(set) var failure: String?
    private let client: TocsinClient

    init(client: TocsinClient, offersSingleSignOn: Bool) {
        self.client = client
        self.offersSingleSignOn = offersSingleSignOn
    }

    public var canSubmit: Bool { !isBusy && ![server, name, password].contains("") }

    /// Signs in with the name and the password. Returns whether it worked.
    @discardableResult
    public func submit() async -> Bool {
        await attempt { try await client.signIn(to: $0, name: name, password: password) }
    }

    /// Signs in with the app's token provider. Returns whether it worked.
    @discardableResult
    public func submitSingleSignOn() async -> Bool { await attempt { try await client.signIn(to: $0) } }

    /// Fills in the server and the name, so that signing in again takes only the password.
    func fill(from account: Account) {
        server = account.nodes.map(\.absoluteString).joined(separator: ", ")
        name = account.user?.name ?? name
    }

    private func attempt(_ signIn: ([URL]) async throws -> User) async -> Bool {
        guard !isBusy else { return false }
        isBusy = true
        failure = nil
        defer { isBusy = false }
        do {
            _ = try await signIn(NodeAddress.list(server))
            password = ""
        } catch {
            failure = error.localizedDescription
        }
        return failure == nil
    }
}
