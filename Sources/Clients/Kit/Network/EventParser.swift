import TocsinModel

/// Turns the bytes of `/stream` into pages, however they are split.
struct EventParser {
    /// The changes that have come whole, up to the latest cursor. It is the same as `/sync` would give.
    private var ready: SyncPage?
    /// What has come since that cursor.
    private var open = SyncPage(cursor: "")
    private var openByteCount = 0
    private var line: [UInt8] = []
    private var event: (name: String, data: [UInt8]) = ("", [])

    /// Some topics' replicas are out of reach.
    private(set) var isIncomplete = false
    /// The cursor cannot be followed. Nothing after this is read.
    private(set) var isReset = false

    /// Returns the changes that the bytes complete, with the cursor that stands for them.
    mutating func read(_ bytes: [UInt8]) throws(Reply.Failure) -> SyncPage? {
        var rest = bytes[...]
        while !isReset, let end = rest.firstIndex(of: UInt8(ascii: "\n")) {
            line += rest[..<end]
            rest = rest[(end + 1)...]
            if line.last == UInt8(ascii: "\r") { line.removeLast() }
            openByteCount += line.count
            try readLine()
            line.removeAll(keepingCapacity: true)
        }
        if !isReset { line += rest }
        guard openByteCount + line.count <= Reply.byteLimit else {
            throw Reply.Failure(reason: "the stream sent \(Reply.byteLimit >> 20) MiB without a cursor")
        }
        return ready.take()
    }

    private mutating func readLine() throws(Reply.Failure) {
        guard !line.isEmpty else { return try dispatch() }
        let name = line.prefix { $0 != UInt8(ascii: ":") }
        var value = line.dropFirst(name.count + 1)
        if value.first == UInt8(ascii: " ") { value.removeFirst() }
        switch String(decoding: name, as: UTF8.self) {
        case "data": event.data += value
        case "event": event.name = String(decoding: value, as: UTF8.self)
        case "id": open.cursor = String(decoding: value, as: UTF8.self)
        default: openByteCount -= line.count
        }
    }

    private mutating func dispatch() throws(Reply.Failure) {
        defer { event = ("", []) }
        switch event.name {
        case "reset":
            isReset = true
            return
        case "gap": open.gap = true
        case "incomplete": isIncomplete = true
        case "" where !event.data.isEmpty:
            do {
                open.changes.append(try JSON.decode(Change.self, from: event.data))
            } catch {
                throw Reply.Failure(reason: "a change cannot be read: \(error.detail)")
            }
        default: break
        }
        guard !open.cursor.isEmpty else { return }
        var page = ready.take() ?? SyncPage(cursor: "")
        page.changes += open.changes
        page.cursor = open.cursor
        page.gap = page.gap || open.gap
        ready = page
        open = SyncPage(cursor: "")
        openByteCount = 0
    }
}
