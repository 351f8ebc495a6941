import Foundation
import TocsinModel

@testable import TocsinKit

extension Change {
    static func topic(_ id: String, named name: String? = nil, version: Int = 1) -> Change {
        Change(kind: .topic, id: id, version: "v\(version)", data: .topic(Topic(id: id, name: name ?? id)))
    }

    static func message(
        _ id: String, in topic: String = "t", body: String? = nil, at time: Int64 = 1000, expires: Int64? = nil,
        version: Int = 1
    ) -> Change {
        let message = Message(
            id: id, topicId: topic, body: body ?? id, createdAt: Timestamp(milliseconds: time),
            expiresAt: expires.map(Timestamp.init(milliseconds:)))
        return Change(kind: .message, id: id, version: "v\(version)\(id)", data: .message(message))
    }

    static func read(_ id: String, version: Int = 1) -> Change {
        Change(kind: .read, id: id, version: "v\(version)", data: .read(ReadMark(topicId: "t", messageId: id)))
    }

    static func ack(_ id: String, by user: String, version: Int = 1) -> Change {
        let taken = Acknowledgement(
            topicId: "t", messageId: id, userId: user, userName: user, at: Timestamp(milliseconds: 1))
        return Change(kind: .ack, id: id, version: "v\(version)", data: .ack(taken))
    }

    static func deletion(_ kind: Kind, _ id: String) -> Change {
        Change(kind: kind, id: id, version: "z", deleted: true)
    }
}

extension ClientStore {
    /// Signed in, at a time of 2 s.
    static func sample(_ changes: [Change] = [], at location: URL? = nil) throws -> ClientStore {
        let store = try ClientStore(at: location)
        store.now = { 2000 }
        try store.begin(Session(nodes: ["http://127.0.0.1:1"], token: "token", user: User(id: "u", name: "ana")))
        try store.take(changes)
        return store
    }

    func take(_ changes: [Change], more: Bool = false, reset: Bool = false, incomplete: Bool = false) throws {
        _ = try apply(
            SyncPage(changes: changes, cursor: "cursor", more: more, reset: reset, incomplete: incomplete),
            epoch: feed.epoch)
    }

    /// Oldest first.
    func ids(matching search: String = "") throws -> [String] {
        try messages(MessageFilter(search: search), limit: .max, before: nil).reversed().map(\.id)
    }
}

func withFile(_ body: (URL) throws -> Void) throws {
    let folder = FileManager.default.temporaryDirectory.appending(path: "tocsin-\(UUID().uuidString)")
    defer { try? FileManager.default.removeItem(at: folder) }
    try body(folder.appending(path: "store.db"))
}
