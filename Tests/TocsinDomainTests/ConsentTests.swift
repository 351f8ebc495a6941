import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

@testable import TocsinAccounts

/// Whom a topic can be shared with, and who is still vouched for.
@CoreActor
struct ConsentTests {
    @Test func aBlockEndsAnOwnersPushesAndSharesUntilItIsLifted() async throws {
        let team = try await Team("bob", "cy")
        let bob = try AccountAccess(team["bob"])
        let topic = try await team.topicID.description
        _ = try await team.node.members.grant(.manager, to: "cy", in: "ops", by: team.ann, copies: CopyCount())
        _ = try await team.node.sharing.block("ann", for: bob, copies: CopyCount())
        try await team.fire("db")
        await team.advance(15)
        #expect(team.pushes(to: "bob") == [] && team.node.sharing.blocks.all(of: bob).map(\.name) == ["ann"])
        for manager in ["ann", "cy"] { #expect(try await share(topic, with: "bob", as: manager, in: team) == 403) }

        try await team.node.sharing.blocks.lift("ann", for: bob, copies: CopyCount())
        _ = try await team.node.sharing.block("cy", for: bob, copies: CopyCount())
        #expect(try await share(topic, with: "bob", as: "cy", in: team) == 403)
        #expect(try await share(topic, with: "bob", as: "ann", in: team) == nil)
    }

    @Test func anAddressFromFormat1TakesNoShareUntilTheProviderHasVerifiedIt() async throws {
        let team = try await Team()
        let zoe = try await signIn(at: team)
        let key = Kinds.profile.key(zoe)
        let current = try #require(team.node.records[key]).value
        let old = try Profile(wireBytes: Array(current.wireBytes.dropLast()))
        try await team.node.records.write([key.write(old, at: team.node.records.nextStamp())], by: .system)
        #expect(try await share("ops", with: "Zoe@example.com", as: "ann", in: team) == 409)

        await team.advance(1)
        _ = try await signIn(at: team)
        #expect(try await share("ops", with: "Zoe@example.com", as: "ann", in: team) == nil)
    }

    @Test func aUserWhomTheProviderNoLongerVouchesForIsMarked() async throws {
        let team = try await Team()
        let zoe = try await signIn(at: team)
        await team.jump(20 * 86400)
        _ = try await signIn(at: team)
        await team.jump(20 * 86400)
        #expect(try #require(team.node.users[zoe]).lapsed == nil)
        await team.jump(12 * 86400)
        #expect(team.node.users[zoe]?.lapsed == true)
    }

    private func signIn(at team: Team) async throws -> UserID {
        let identity = Identity(
            issuer: "https://login.example.com", subject: "7", username: "zoe", email: "zoe@example.com",
            hasWholeProfile: true, session: [1], issuedAt: team.now, expiresAt: team.now + 60_000)
        return try await team.node.authenticator.caller(for: identity).user
    }

    /// Returns the status of the refusal, if there is one.
    private func share(_ topic: String, with user: String, as manager: String, in team: Team) async throws -> Int? {
        try await refusalStatus {
            _ = try await team.node.members.grant(.reader, to: user, in: topic, by: team[manager], copies: CopyCount())
        }
    }
}
