import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinRecords

@CoreActor
struct PasswordTests {
    private let node: LoneNode
    private let passwords: Passwords

    init() async throws {
        node = try await LoneNode()
        passwords = Passwords(
            records: node.records, users: node.users, tokens: node.tokens, devices: node.devices,
            authenticator: node.authenticator)
    }

    private func makeAnn() async throws {
        _ = try await node.users.create(
            name: "ann", password: "the first", by: node.domain.operator, copies: CopyCount())
    }

    /// Signs in on a device of that name.
    @discardableResult
    private func signIn(on device: String, password: String = "the first") async throws -> Caller {
        let token = try await node.authenticator.signIn(
            name: "ann", password: password, from: "here", copies: CopyCount())
        let caller = try node.caller(showing: token.token)
        var options = DeviceOptions()
        options.label = device
        _ = try await node.devices.register(
            .apns, token: device, options: options, knownID: nil, for: caller, copies: CopyCount())
        return caller
    }

    private func change(
        by caller: Caller, from current: String = "the first", to password: String = "the second", keeps: Bool = false
    )
        async throws -> PasswordChange
    {
        try await passwords.change(
            from: current, to: password, keepsSignIns: keeps, by: caller, at: "here", copies: CopyCount())
    }

    private func secret(of link: PasswordLink) throws -> String {
        let prefix = "https://tocsin.example/app/#/welcome/"
        let url = try #require(link.url)
        #expect(url.hasPrefix(prefix))
        return String(url.dropFirst(prefix.count))
    }

    private func invite(_ name: String) async throws -> String {
        try secret(
            of: try await passwords.invite(
                name, lifetimeSeconds: nil, baseURL: "https://tocsin.example", by: node.domain.operator,
                copies: CopyCount()))
    }

    private func reset() async throws -> String {
        try secret(
            of: try await passwords.makeLink(
                for: "ann", lifetimeSeconds: nil, baseURL: "https://tocsin.example", by: node.domain.operator,
                copies: CopyCount()))
    }

    private func refusal(of secret: String, password: String = "the second") async -> String? {
        do {
            _ = try await passwords.set(password, withSecret: secret, copies: CopyCount())
            return nil
        } catch {
            return error.code
        }
    }

    private func isSignedIn(_ caller: Caller) -> Bool { node.tokens.isValid(caller.credential, of: caller.user) }

    @Test(arguments: ["x", "seven77", "上上上上"]) func aShortPasswordIsRefusedWhereverItIsSet(short: String) async throws {
        let proof = try node.domain.operator
        try await makeAnn()
        let ann = try await signIn(on: "laptop")
        let attempts: [@CoreActor () async throws -> Void] = [
            { _ = try await node.users.create(name: "ben", password: short, by: proof, copies: CopyCount()) },
            { _ = try await node.users.update("ann", disabled: nil, password: short, by: proof, copies: CopyCount()) },
            { _ = try await change(by: ann, to: short) },
        ]
        for attempt in attempts { #expect(try await refusalStatus(of: attempt) == 400) }
        let link = try await reset()
        #expect(await refusal(of: link, password: short) == "invalid_password")
        #expect(await refusal(of: link, password: "eight888") == nil)
    }

    @Test func aChangeKeepsTheCallersSignInAndNamesTheDevicesThatItEnds() async throws {
        try await makeAnn()
        let laptop = try await signIn(on: "laptop")
        let phone = try await signIn(on: "phone")
        #expect(try await refusalStatus { _ = try await change(by: laptop, from: "a wrong one") } == 403)
        #expect(isSignedIn(phone))

        #expect(try await change(by: laptop).signedOutDevices.map(\.label) == ["phone"])
        #expect(isSignedIn(laptop) && !isSignedIn(phone))
        #expect(node.devices.allEnabled(of: laptop.user).map(\.token) == ["laptop"])
        #expect(try await refusalStatus { try await signIn(on: "tablet") } == 401)

        let tablet = try await signIn(on: "tablet", password: "the second")
        #expect(try await change(by: laptop, from: "the second", to: "the third", keeps: true).signedOutDevices == [])
        #expect(isSignedIn(laptop) && isSignedIn(tablet) && !isSignedIn(phone))
    }

    @Test func wrongCurrentPasswordsAreThrottled() async throws {
        try await makeAnn()
        let laptop = try await signIn(on: "laptop")
        var statuses: [Int?] = []
        for guess in 0...10 {
            statuses.append(try await refusalStatus { _ = try await change(by: laptop, from: "\(guess)") })
        }
        #expect(statuses == Array(repeating: 403, count: 10) + [429])
    }

    @Test func anInvitationWorksOnceAlsoForTwoWhoTryAtOnce() async throws {
        let secret = try await invite("ann")
        for _ in 0..<2 { #expect(try await passwords.link(withSecret: secret).user.name == "ann") }
        let tries = (0..<2).map { _ in CoreActor.spawn { await refusal(of: secret) } }
        #expect(await Set([tries[0].value, tries[1].value]) == [nil, "link_used"])
        try await signIn(on: "phone", password: "the second")
        #expect(try await refusalStatus { _ = try await invite("ann") } == 409)
    }

    @Test func askingForAResetStopsNoPageAndUsingItEndsEverySignIn() async throws {
        try await makeAnn()
        let phone = try await signIn(on: "phone")
        let secret = try await reset()
        try await node.publish(MessageDraft(body: "down"), to: "ops", as: phone)
        await node.advance(seconds: 2)
        #expect(node.alerts(to: "phone").count == 1)
        try await signIn(on: "laptop")

        let change = try await passwords.set("the second", withSecret: secret, copies: CopyCount())
        #expect(Set(change.signedOutDevices.map(\.label)) == ["phone", "laptop"] && !isSignedIn(phone))
    }

    @Test func aLinkEndsWithTimeWithItsSuccessorAndWithAnyNewPassword() async throws {
        let proof = try node.domain.operator
        try await makeAnn()
        let replaced = try await reset()
        let revoked = try await reset()
        for wrong in [replaced, String(revoked.dropLast()), "", "_", "us__"] {
            #expect(await refusal(of: wrong) == "link_unknown")
        }
        try await passwords.revokeLink(of: "ann", by: proof, copies: CopyCount())
        #expect(await refusal(of: revoked) == "link_unknown")

        let overtaken = try await reset()
        _ = try await change(by: try await signIn(on: "laptop"))
        #expect(await refusal(of: overtaken) == "link_used")

        let late = try await reset()
        _ = try await node.users.update("ann", disabled: true, password: nil, by: proof, copies: CopyCount())
        #expect(await refusal(of: late) == "user_disabled")
        await node.advance(seconds: 86_401, step: .seconds(86_401))
        await node.advance(seconds: 3)
        #expect(await refusal(of: late) == "link_expired")
    }
}
