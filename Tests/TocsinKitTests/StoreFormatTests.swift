import Foundation
import Testing
import TocsinModel
import TocsinSQLite

@testable import TocsinKit

/// The files in Tests/Fixtures are never changed, so each test works on a copy.
struct StoreFormatTests {
    @Test func aStoreOfVersion1OpensWholeAndReadsTheFeedAgainOnce() throws {
        try withCopy(of: "format-1") { location in
            let store = try ClientStore(at: location)
            store.now = { 2000 }
            let messages = try store.messages(MessageFilter(), limit: 10, before: nil)
            #expect(try version(of: store) == 2)
            #expect(messages.map(\.message.body) == ["磁盘 **full**", "Shared"])
            #expect(messages.first?.acknowledgement?.userName == "Ana")
            #expect(try store.outbox().map(\.draft?.body) == ["From the outbox"])
            #expect(try store.feed.cursor != nil)

            #expect(try ClientStore(at: location).restartFeedIfIncidentsAreMissing())
            #expect(try store.feed.cursor == nil && store.feed.isRebuilding)
            #expect(try store.messages(MessageFilter(), limit: 10, before: nil) == messages)
            #expect(try !store.restartFeedIfIncidentsAreMissing())
        }
    }

    @Test func aStoreOfVersion2OpensWholeWithItsIncidentsAndWhatWaits() throws {
        try withCopy(of: "client-store-2") { location in
            let store = try ClientStore(at: location)
            store.now = { 2000 }
            let incidents = try store.incidents(in: nil, states: Set(Incident.State.allCases), limit: 10)
            #expect(
                incidents.map { "\($0.incident.title) \($0.incident.state)" } == [
                    "Stuck snoozed", "db1 is down acknowledged",
                ])
            #expect(incidents.map(\.waitingActions) == [[.snooze(seconds: 3600)], []])
            #expect(
                try store.outbox().map { $0.draft?.body ?? $0.incidentIds.first } == [
                    "From the outbox", incidents.first?.id,
                ])
            #expect(try store.ids().count == 4 && !store.restartFeedIfIncidentsAreMissing())
        }
    }

    @Test func aNewStoreReadsTheFeedOnlyOnce() throws {
        #expect(try !ClientStore.sample([.topic("t")]).restartFeedIfIncidentsAreMissing())
    }

    @Test func theSignInOfAnOlderStoreCanBeReadWithoutRoomToMigrate() throws {
        try withCopy(of: "format-1") { location in
            let store = try ClientStore(at: location, isExclusive: true)
            #expect(try store[.session]?.user?.name == "Ana")
            #expect(try version(of: store) == 1)
        }
    }

    private func version(of store: ClientStore) throws -> Int64? {
        try store.database.first("PRAGMA user_version") { $0.integer(0) }
    }

    private func withCopy(of fixture: String, _ body: (URL) throws -> Void) throws {
        let original = URL(filePath: #filePath).appending(path: "../../Fixtures/\(fixture)/login.db").standardized
        try withFile { location in
            try FileManager.default.createDirectory(
                at: location.deletingLastPathComponent(), withIntermediateDirectories: true)
            try Data(contentsOf: original).write(to: location)
            try body(location)
        }
    }
}
