import Testing
import TocsinLog
import TocsinModel
import TocsinReplication

@testable import TocsinRecords
@testable import TocsinTopics

struct IdentifierTests {
    /// Stored data and every node depend on these values, so they can never change.
    @Test func idsFollowFromNamesByAFixedFunction() throws {
        let user = UserID(name: try Name(" OPS", of: "user"), generation: 0)
        let topic = TopicID(owner: user, name: try Name("Alerts", of: "topic"), generation: 0)
        #expect(user.description == "us_36f090c7bde2b27e5469")
        #expect(topic.description == "tp_36f090c7bde2b27e54698b346016a702")
        #expect(topic.scope.shard.index == 0x36 && topic.owner == user)
        #expect(UserID(user.description) == user && TopicID(topic.description) == topic)
    }

    @Test func aNameMayHave128CharactersOfAnySizeAndNoMore() throws {
        #expect(try Name(String(repeating: "👨‍👩‍👧", count: 128), of: "topic").text.count == 128)
        for text in [String(repeating: "a", count: 129), " ", "\u{200B}"] {
            #expect(throws: Problem.self) { try Name(text, of: "topic") }
        }
    }

    @Test func aTopicsVersionRisesWithEachOfItsRecordsInEitherOrder() throws {
        let user = UserID(name: try Name("ops", of: "user"), generation: 0)
        let id = TopicID(owner: user, name: try Name("alerts", of: "topic"), generation: 0)
        func version(_ writes: RecordWrite...) throws -> UInt128 {
            let records = writes.map { Record($0.draft, dot: Dot(Origin(rawValue: -$0.stamp.time), 1)) }
            let decoder = RowDecoder(logger: Logger(level: .error, format: .text) { _ in })
            return try #require(TopicState(id, from: RecordSet(records, decoder: decoder))).version
        }
        let made = Kinds.topic.key(id).write("alerts", at: Stamp(time: 1))
        let early = Kinds.retention.key(id).write(try Retention(seconds: 5), at: Stamp(time: 2))
        let late = Kinds.ownerSubscription.key(id).write(Switch(isOn: false, since: .zero), at: Stamp(time: 3))
        #expect(try version(made) < version(made, early) && version(made, early) < version(made, early, late))
        #expect(try version(made, late) < version(made, late, early))
    }
}
