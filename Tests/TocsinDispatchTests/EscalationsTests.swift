import Testing
import TocsinDispatch
import TocsinReplication

struct EscalationsTests {
    private let incident = Timetable.Incident(topic: Scope(high: 1, low: 1), name: "disk")

    private func raise(_ id: String, at second: Int64, in escalations: inout Escalations) {
        escalations.raised(
            .init(messageID: id, stamp: Stamp(time: second * 1000), delays: [0, 60, 120]), for: incident)
    }

    private func jobs(_ escalations: inout Escalations, at second: Int64, rank: Int? = 0) -> [String] {
        escalations.takeJobs(at: second * 1000) { _ in rank }.map { "\($0.messageID)\($0.step)" }
    }

    @Test func anUpdateDoesNotSetTheClockBack() {
        var escalations = Escalations()
        raise("a", at: 100, in: &escalations)
        #expect(jobs(&escalations, at: 159) == [])
        for second in 101...300 { raise("u\(second)", at: Int64(second), in: &escalations) }
        #expect(jobs(&escalations, at: 300) == ["a1", "a2"])
        #expect(jobs(&escalations, at: 900) == [])
        #expect(escalations.latestMessage(of: incident, openedBy: "a") == "u300")
    }

    @Test func aStandbyWaitsAndAFailedStepComesAgain() {
        var escalations = Escalations()
        raise("a", at: 100, in: &escalations)
        #expect(jobs(&escalations, at: 165, rank: nil) + jobs(&escalations, at: 165, rank: 1) == [])
        let taken = escalations.takeJobs(at: 166_000) { _ in 0 }
        #expect(taken.map(\.step) == [1])
        for job in taken { escalations.failed(job, at: 166_000) }
        #expect(jobs(&escalations, at: 166) == [])
        #expect(jobs(&escalations, at: 167) == ["a1"])
        #expect(jobs(&escalations, at: 230, rank: 1) == ["a2"])
    }

    @Test func theOrderOfRecordsDoesNotMatter() {
        var random = SeededGenerator(seed: 5)
        for _ in 0..<50 {
            var escalations = Escalations()
            for (id, second) in [("a", 100), ("", 170), ("b", 400), ("c", 470)].shuffled(using: &random) {
                if id.isEmpty {
                    escalations.ended(incident, at: Stamp(time: Int64(second) * 1000))
                } else {
                    raise(id, at: Int64(second), in: &escalations)
                }
            }
            let reaches = [99, 300, 400, 470, 520].map { escalations.reach(of: incident, by: Stamp(time: $0 * 1000)) }
            #expect(reaches == [nil, 1, 0, 1, .max])
            #expect(escalations.latestMessage(of: incident, openedBy: "a") == nil)
            #expect(jobs(&escalations, at: 471) == ["b1"])
        }
    }
}
