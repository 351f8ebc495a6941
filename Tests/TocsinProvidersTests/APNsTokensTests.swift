import Testing
import TocsinHTTP2

@testable import TocsinProviders

struct APNsTokensTests {
    /// For each use, the minute at which its token was signed.
    private func signings(_ uses: [(connection: Int, minute: Int)]) -> [Int] {
        var tokens = APNsTokens()
        return uses.compactMap { connection, minute in
            Int(tokens.token(for: ConnectionNumber(connection), at: .seconds(minute * 60)) { String(minute) })
        }
    }

    @Test func ageCountsFromTheSigningAndNotFromTheStart() {
        #expect(signings([(1, 45), (1, 56), (1, 94), (1, 95)]) == [45, 45, 45, 95])
    }

    @Test func aNewConnectionTakesOverOnlyAYoungToken() {
        #expect(signings([(1, 0), (2, 24), (2, 49), (3, 49), (3, 56)]) == [0, 0, 0, 49, 49])
    }

    @Test func aLateRefusalFromAnOldConnectionLeavesTheNewTokenAlone() {
        var tokens = APNsTokens()
        #expect(tokens.token(for: ConnectionNumber(1), at: .zero) { "first" } == "first")
        tokens.discard(heldBy: ConnectionNumber(1))
        #expect(tokens.token(for: ConnectionNumber(2), at: .zero) { "second" } == "second")
        tokens.discard(heldBy: ConnectionNumber(1))
        #expect(tokens.token(for: ConnectionNumber(2), at: .zero) { "third" } == "second")
    }

    @Test(arguments: [1, 7, 11, 19, 45, 70])
    func noTokenIsAnHourOldOrSwappedWithinTwentyMinutes(minutesBetweenUses: Int) {
        for lifetime in 1...130 {
            let uses = stride(from: 0, to: 400, by: minutesBetweenUses).map { (connection: $0 / lifetime, minute: $0) }
            var held = (connection: -1, signing: 0, since: 0)
            for (use, signing) in zip(uses, signings(uses)) {
                #expect(use.minute - signing < 60)
                guard use.connection != held.connection || signing != held.signing else { continue }
                #expect(use.connection != held.connection || use.minute - held.since >= 20)
                held = (use.connection, signing, use.minute)
            }
        }
    }
}
