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
        let call = Call("POST", "/login", json: ["name": name, "password": password])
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
        try await perform(.account) {
            guard let session = try? session else { return }
            let isUnsent = try fetch(.outbox).contains { $0.state == .waiting || $0.draft != nil }
            guard discardingOutbox || !isUnsent else {
                throw TocsinError(.invalid, "The outbox has items that no node has taken yet.")
            }
            let farewells = try farewells(adding: session, deviceID: store[.deviceID])
            try write { store in try store.wipe { try store.set(.farewells, to: farewells) } }
            device?.registeredIn = nil
            reconnect()
        }
        try? await updateNotifications()
        return await sendFarewells()
    }

    func learnUser() async throws {
        let session = try session
        guard session.user == nil else { return }
        let user = try await send(Call("GET", "/me"), in: session, expecting: User.self)
        try write { store in
            try store.file.write {
                guard var stored = try store[.session], stored.user == nil else { return }
                stored.user = user
                try store.set(.session, to: stored)
            }
        }
    }

    /// Returns whether none is left.
    @discardableResult
    func sendFarewells() async -> Bool {
        let isDone = try? await perform(.account) {
            for farewell in try store[.farewells] ?? [] where await send(farewell) {
                try store.file.write { try store.set(.farewells, to: store[.farewells]?.filter { $0 != farewell }) }
            }
            return try store[.farewells]?.isEmpty ?? true
        }
        return isDone ?? false
    }

    /// A refusal is the end of it too: the device or the token is gone already.
    private func send(_ farewell: Farewell) async -> Bool {
        var calls = farewell.deviceID.map { [Call("DELETE", "/devices/\($0.percentEncoded())")] } ?? []
        if farewell.session.ownsToken { calls.append(Call("POST", "/logout")) }
        for call in calls {
            do {
                try await send(call, in: farewell.session)
            } catch {
                guard let kind = (error as? TocsinError)?.kind, kind != .unreachable else { return false }
            }
        }
        return true
    }

    private func farewells(adding session: Session?, deviceID: String? = nil) throws -> [Farewell] {
        var farewells = try store[.farewells] ?? []
        if var session, session.ownsToken || deviceID != nil {
            session.user = nil
            farewells.append(Farewell(session: session, deviceID: deviceID))
        }
        return farewells.suffix(Farewell.limit)
    }

    private func identify(_ session: Session) async throws -> User {
        var session = session
        let user = try await send(Call("GET", "/me"), in: session, expecting: User.self)
        session.user = user
        try await begin(session)
        return user
    }

    private func begin(_ session: Session) async throws {
        let conflict = try await perform(.account) {
            try write { store in
                try store.file.write { () -> User? in
                    let earlier = try store[.session]
                    // A user's id comes from the name, so only the address tells two clusters' users apart.
                    let isSame =
                        earlier?.user?.id == session.user?.id
                        && earlier?.nodes.contains(where: session.nodes.contains) == true
                    if let user = earlier?.user, !isSame {
                        try store.set(.farewells, to: farewells(adding: session))
                        return user
                    }
                    if earlier?.token != session.token { try store.set(.farewells, to: farewells(adding: earlier)) }
                    try store.begin(session)
                    return nil
                }
            }
        }
        // The device moves to the new token before the old one ends, so that no push is missed in between.
        if conflict == nil { _ = try? await registerIfNeeded() }
        await sendFarewells()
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
