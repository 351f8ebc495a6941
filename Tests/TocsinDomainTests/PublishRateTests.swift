import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords

@testable import TocsinAccounts

@CoreActor
struct PublishRateTests {
    @Test func manyTokensShareTenTimesTheRateAndAQuietOneIsStillHeard() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann").user
        let rates = PublishRates(records: node.records, perSecond: 50)
        func takenCount(from user: UserID, token: Int) -> Int {
            let caller = Caller(user: user, credential: .token(id: "\(token)"), scope: .publish, topics: nil)
            return (0..<200).count { _ in (try? rates.count(caller)) != nil }
        }
        #expect((0..<10).map { takenCount(from: ann, token: $0) } == Array(repeating: 100, count: 10))
        #expect(takenCount(from: ann, token: 10) == 5)
        #expect(takenCount(from: try await node.user("ben").user, token: 0) == 100)
        await node.advance(seconds: 1)
        #expect(takenCount(from: ann, token: 10) == 100)
    }
}
