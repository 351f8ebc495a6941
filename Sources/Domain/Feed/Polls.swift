import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Waits for changes on behalf of live readers. All who ask the same question share one call, so a node that is no
/// replica subscribes once to a topic, however many members listen there.
@CoreActor
final class Polls {
    typealias Answers = [ChangeQuery: Result<SourcePage, Problem>]

    private final class Reader {
        var answers: Answers = [:]
        var continuation: CheckedContinuation<Void, Never>?

        func wake() { continuation.take()?.resume() }
    }

    /// By serial number.
    private typealias Readers = [Int: Reader]

    private let records: Records
    /// Each has a call under way, which outlives a reader that is woken by another.
    private var readersByQuery: [ChangeQuery: Readers] = [:]
    private var readersByUser: [UserID: Readers] = [:]
    private var lastSerial = 0

    init(records: Records) { self.records = records }

    /// Returns when any of the queries has an answer, or with none when the user is interrupted.
    func first(of queries: [ChangeQuery], for user: UserID) async -> Answers {
        let reader = Reader()
        lastSerial += 1
        let id = lastSerial
        readersByUser[user, default: [:]][id] = reader
        for query in queries {
            if readersByQuery[query] == nil { CoreActor.spawn { await self.ask(query) } }
            readersByQuery[query, default: [:]][id] = reader
        }
        await withCheckedContinuation { reader.continuation = $0 }
        for query in queries where reader.answers[query] == nil { readersByQuery[query]?[id] = nil }
        readersByUser[user]?[id] = nil
        if readersByUser[user]?.isEmpty == true { readersByUser[user] = nil }
        return reader.answers
    }

    func interrupt(_ user: UserID) {
        for reader in readersByUser[user, default: [:]].values { reader.wake() }
    }

    private func ask(_ query: ChangeQuery) async {
        let answer: Result<SourcePage, Problem>
        do {
            answer = .success(SourcePage(try await records.changes(query, waits: true)))
        } catch {
            answer = .failure(error)
        }
        for reader in (readersByQuery.removeValue(forKey: query) ?? [:]).values {
            reader.answers[query] = answer
            reader.wake()
        }
    }
}
