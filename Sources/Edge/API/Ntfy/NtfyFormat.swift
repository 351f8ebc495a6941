import TocsinEventLoop
import TocsinFeed
import TocsinHTTP
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// The feed as ntfy's subscribers get it.
struct NtfyFormat: StreamFormat {
    /// Each is the last segment of its route.
    enum Framing: String, CaseIterable {
        case json, sse, raw, ws

        var headers: [(String, String)] {
            let type = self == .sse ? "text/event-stream" : self == .raw ? "text/plain" : "application/x-ndjson"
            return [("Content-Type", type + "; charset=utf-8")] + EventText.headers.filter { $0.0 != "Content-Type" }
        }
    }

    let framing: Framing
    /// The topics as the subscriber typed them, with their commas.
    let topicList: String
    /// A topic may have been typed in more than one way.
    let names: [TopicID: [String]]
    /// The priority from which each topic escalated when the subscription began.
    let escalationPriorities: [TopicID: Int]
    let filter: NtfyFilter
    let baseURL: String
    /// Nil while the cluster can store no key for them.
    let tickets: AcknowledgementTickets?

    var hasCursors: Bool { false }
    var hasRepeats: Bool { true }

    /// The hub hashes a format for every page, so only what usually tells formats apart is hashed.
    func hash(into hasher: inout Hasher) {
        hasher.combine(framing)
        hasher.combine(topicList)
        hasher.combine(filter)
    }

    func opening() -> [UInt8] { notice("open") }
    func keepAlive() -> [UInt8] { framing == .ws ? WebSocketFrame.ping : notice("keepalive") }
    func incomplete(cursor: String) -> [UInt8] { [] }

    func bytes(of page: FeedPage, cursor: String) -> [UInt8] {
        var bytes: [UInt8] = []
        for change in page.changes {
            guard let data = change.data else { continue }
            if change.kind == .message {
                write(data, in: change.topic, to: &bytes)
            } else if change.kind == .read, let mark = try? JSON.decode(ReadMark.self, from: data) {
                for name in names[change.topic] ?? [] {
                    var event = NtfyEvent(NtfyEvent.clear, id: NtfyEventID.clearing(change.id), at: now, topic: name)
                    event.writer.field("sequence_id", mark.key ?? change.id)
                    write(event, to: &bytes)
                }
            }
        }
        for again in page.repeats {
            let id = NtfyEventID.repeating(again.message.id, as: again.id)
            write(again.message.json, in: again.message.topic, repeat: (id, again.at), clearsFirst: true, to: &bytes)
        }
        return bytes
    }

    /// Writes nothing for a message that the filter does not admit.
    ///
    /// The Android app silently updates a notification that is still showing, so one that is to ring is cleared first.
    func write(
        _ json: [UInt8], in topic: TopicID, repeat again: (id: String, at: Timestamp)? = nil, clearsFirst: Bool = false,
        to bytes: inout [UInt8]
    ) {
        guard let message = EncodedMessage(json), filter.admits(message, as: again?.id ?? message.id) else { return }
        guard framing != .raw else { return bytes += Self.line(of: message) }
        let escalates = !message.isResolved && message.priority >= escalationPriorities[topic] ?? .max
        let ticket = message.isPaging || escalates || again != nil ? tickets?.ticket(for: message.id, in: topic) : nil
        let url = ticket.map { baseURL + NtfyRoutes.acknowledgePath + $0 }
        for name in names[topic] ?? [] {
            if clearsFirst {
                var event = NtfyEvent(NtfyEvent.clear, id: NtfyEventID.clearing(message.id), at: now, topic: name)
                event.addSequenceID(of: message)
                write(event, to: &bytes)
            }
            write(NtfyEvent(message, topic: name, repeat: again, acknowledgeURL: url), to: &bytes)
        }
    }

    private var now: Timestamp { Timestamp(milliseconds: SystemClock.wallMilliseconds) }

    private func notice(_ name: String) -> [UInt8] {
        var bytes: [UInt8] = []
        write(NtfyEvent(name, id: NtfyEventID.throwaway(), at: now, topic: topicList), to: &bytes)
        return bytes
    }

    private func write(_ event: consuming NtfyEvent, to bytes: inout [UInt8]) {
        switch framing {
        case .json:
            bytes += event.json()
            bytes.append(UInt8(ascii: "\n"))
        case .sse:
            bytes += (event.name == "message" ? "data: " : "event: \(event.name)\ndata: ").utf8
            bytes += event.json()
            bytes += "\n\n".utf8
        case .raw: bytes.append(UInt8(ascii: "\n"))
        case .ws: bytes += WebSocketFrame.text(event.json())
        }
    }

    /// It is read by the line, often in a terminal, so line separators and control characters become spaces.
    private static func line(of message: EncodedMessage) -> [UInt8] {
        let text = (try? JSON.decode(String.self, from: Array(message.ntfyText))) ?? ""
        var line: [UInt8] = []
        for scalar in text.unicodeScalars {
            switch scalar.value {
            case 0..<0x09, 0x0A..<0x20, 0x7F..<0xA0, 0x2028, 0x2029: line.append(UInt8(ascii: " "))
            default: line += scalar.utf8
            }
        }
        return line + [UInt8(ascii: "\n")]
    }
}
