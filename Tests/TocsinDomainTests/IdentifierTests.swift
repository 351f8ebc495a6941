import Testing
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
        func record(_ key: RecordKey, time: Int64, _ value: [UInt8]) -> Record {
            Record(Draft(key: key, stamp: Stamp(time: time), value: value), dot: Dot(Origin(rawValue: -time), 1))
        }
        func version(_ records: Record...) throws -> UInt128 {
            try #require(TopicState(id, from: records)).version
        }
        let made = record(RecordKey(.topic, id.scope), time: 1, Array("alerts".utf8))
        let early = record(RecordKey(.retention, id.scope), time: 2, try Retention(seconds: 5).wireBytes)
        let late = record(
            RecordKey(.subscription, id.scope), time: 3, Switch(isOn: false, since: .zero).wireBytes)
        #expect(try version(made) < version(made, early) && version(made, early) < version(made, early, late))
        #expect(try version(made, late) < version(made, late, early))
    }
}
