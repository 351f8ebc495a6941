import Foundation
import TocsinModel

extension TocsinClient {
    /// Signs in with a password, and stores the token that this gives. The password is not stored.
    ///
    /// Signing in again as the same user keeps the store and the outbox. Another user must sign out first.
    @discardableResult
    public func signIn(to nodes: [URL], name: String, password: String) async throws -> User {
        struct Answer: Decodable {
            let token: String
            let user: User
        }
        let nodes = try NodeAddress.checked(nodes)
        let call = APIRequest("POST", "/login", json: ["name": name, "password": password])
        let answer = try await send(call, in: Session(nodes: nodes, token: ""), expecting: Answer.self)
        try await begin(Session(nodes: nodes, token: answer.token, ownsToken: true, user: answer.user))
        return answer.user
    }

    /// Signs in with a token that was made elsewhere. It is stored, and signing out does not revoke it.
    @discardableResult
    public func signIn(to nodes: [URL], token: String) async throws -> User {
        try await identify(Session(nodes: NodeAddress.checked(nodes), token: Self.checked(token: token)))
    }

    /// Signs in with the tokens of ``Options/tokenProvider``, which is asked before each request.
    @discardableResult
    public func signIn(to nodes: [URL]) async throws -> User {
        try await identify(Session(nodes: NodeAddress.checked(nodes)))
    }

    /// Replaces the list of nodes, as when the cluster has grown. They must be of the same cluster.
    public func setNodes(_ nodes: [URL]) throws {
        var session = try session
        session.nodes = try NodeAddress.checked(nodes)
        try write { try $0.set(.session, to: session) }
        reconnect()
    }

    /// Wipes the store, withdraws all notifications, deregisters the device, and ends a password's token.
    ///
    /// - Parameter discardingOutbox: Without it, this throws ``TocsinError/Kind/invalid`` and changes nothing if items
    ///   wait that cannot be sent now, or a publish has failed.
    /// - Returns: False if no node answered. The token and the device's id are then all that is kept, until a later
    ///   ``run()``, ``sync(within:)``, sign-in or sign-out gets through. Until then, pushes may still come.
    @discardableResult
    public func signOut(discardingOutbox: Bool = false) async throws -> Bool {
        if !discardingOutbox { try? await sendOutbox() }
        try await exclusively(.account) {
            guard let session = try? session else { return }
            let isUnsent = try fetch(.outbox).contains { $0.state == .waiting || $0.draft != nil }
            guard discardingOutbox || !isUnsent else {
                throw TocsinError(.invalid, "The outbox has items that no node has taken yet.")
            }
            let pendingSignOuts = try pendingSignOuts(adding: session, deviceID: store[.deviceID])
            try write { store in try store.wipe { try store.set(.pendingSignOuts, to: pendingSignOuts) } }
            device?.registeredIn = nil
            reconnect()
        }
        try? await updateNotifications()
        return await sendPendingSignOuts()
    }

    func learnUser() async throws {
        let session = try session
        guard session.user == nil else { return }
        let user = try await send(APIRequest("GET", "/me"), in: session, expecting: User.self)
        try write { store in
            try store.file.write {
                guard var stored = try store[.session], stored.user == nil else { return }
                stored.user = user
                try store.set(.session, to: stored)
            }
        }
    }

    /// Tells the cluster of the sign-outs that it has not heard of. Returns whether none is left.
    @discardableResult
    func sendPendingSignOuts() async -> Bool {
        let isDone = try? await exclusively(.account) {
            for pending in try store[.pendingSignOuts] ?? [] where await send(pending) {
                try store.file.write {
                    try store.set(.pendingSignOuts, to: store[.pendingSignOuts]?.filter { $0 != pending })
                }
            }
            return try store[.pendingSignOuts]?.isEmpty ?? true
        }
        return isDone ?? false
    }

    /// Returns false if it must be tried again. A refusal counts as done, since the device or the token is gone.
    private func send(_ pending: PendingSignOut) async -> Bool {
        var calls = pending.deviceID.map { [APIRequest("DELETE", "/devices/\($0.percentEncoded())")] } ?? []
        if pending.session.ownsToken { calls.append(APIRequest("POST", "/logout")) }
        for call in calls {
            do {
                try await send(call, in: pending.session)
            } catch {
                guard let kind = (error as? TocsinError)?.kind, kind != .unreachable else { return false }
            }
        }
        return true
    }

    private func pendingSignOuts(adding session: Session?, deviceID: String? = nil) throws -> [PendingSignOut] {
        var pendingSignOuts = try store[.pendingSignOuts] ?? []
        if var session, session.ownsToken || deviceID != nil {
            session.user = nil
            pendingSignOuts.append(PendingSignOut(session: session, deviceID: deviceID))
        }
        return pendingSignOuts.suffix(PendingSignOut.limit)
    }

    private func identify(_ session: Session) async throws -> User {
        var session = session
        let user = try await send(APIRequest("GET", "/me"), in: session, expecting: User.self)
        session.user = user
        try await begin(session)
        return user
    }

    private func begin(_ session: Session) async throws {
        let conflict = try await exclusively(.account) {
            try write { store in
                try store.file.write { () -> User? in
                    let earlier = try store[.session]
                    // A user's id comes from the name, so only the address tells two clusters' users apart.
                    let isSame =
                        earlier?.user?.id == session.user?.id
                        && earlier?.nodes.contains(where: session.nodes.contains) == true
                    if let user = earlier?.user, !isSame {
                        try store.set(.pendingSignOuts, to: pendingSignOuts(adding: session))
                        return user
                    }
                    if earlier?.token != session.token {
                        try store.set(.pendingSignOuts, to: pendingSignOuts(adding: earlier))
                    }
                    try store.begin(session)
                    return nil
                }
            }
        }
        // The device moves to the new token before the old one ends, so that no push is missed in between.
        if conflict == nil { _ = try? await registerIfNeeded() }
        await sendPendingSignOuts()
        if let conflict {
            throw TocsinError(
                .invalid, "\(conflict.name) is signed in here, as another user or elsewhere. Sign out first.")
        }
        reconnect()
    }
}

extension TocsinClient {
    /// For requests that do not go through a client. Nil unless a token is stored there. It works on a full disk.
    package static func credentials(storedAt location: URL) throws -> (nodes: [String], token: String)? {
        let session = try ((try? ClientStore(at: location)) ?? ClientStore(at: location, isExclusive: true))[.session]
        return session?.token.map { (session?.nodes ?? [], $0) }
    }
}
