import TocsinAccounts
import TocsinEventLoop
import TocsinFeed
import TocsinHTTP
import TocsinModel
import TocsinTopics

/// The feed of changes, by the page or as a stream.
@CoreActor
package struct FeedRoutes {
    /// A page cannot set the headers of a WebSocket or an EventSource.
    private static let browsers = Dialect(authorization: { request in
        request.query["access_token"].flatMap { $0.isEmpty ? nil : "Bearer \($0)" } ?? request.headers["Authorization"]
    })

    private let feed: Feed
    private let cursors: Cursors
    private let devices: Devices
    private let streams: StreamHub

    package init(feed: Feed, cursors: Cursors, devices: Devices, streams: StreamHub) {
        self.feed = feed
        self.cursors = cursors
        self.devices = devices
        self.streams = streams
    }

    package var routes: [Route] {
        [
            Route("GET", "/api/v1/sync", .user(.read, sync)),
            Route("GET", "/api/v1/stream", .user(.read, stream), dialect: Self.browsers),
        ]
    }

    private func sync(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let limit = try request.pageSize()
        var position: FeedPosition? = .start
        if let cursor = request.query("cursor") {
            position = try await cursors.position(for: cursor, of: caller)
        }
        let page = try await feed.page(for: caller, from: position ?? .start, limit: limit)
        let cursor = await cursors.cursor(for: page.position, of: caller)
        return .json(bytes: page.json(cursor: cursor, startsOver: position == nil))
    }

    private func stream(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try streams.checkQuota(of: caller.user)
        // A browser that reconnects sends its first URL again, so the header has the later cursor.
        let lastEventID = request.http.headers["Last-Event-ID"].flatMap { $0.isEmpty ? nil : $0 }
        let given = lastEventID ?? request.query("cursor")
        let position =
            if let cursor = given {
                try await cursors.position(for: cursor, of: caller)
            } else {
                try await feed.end(for: caller) as FeedPosition?
            }
        let cursor = await cursors.cursor(for: position ?? .start, of: caller)
        // A stream that shows only some topics is no reason to hold back the pushes of the others.
        let device = request.query("device").flatMap {
            caller.topics == nil ? devices.enabled($0, of: caller.user) : nil
        }
        if let device { await streams.streamOpened(by: device) }
        let from: StreamStart = given == nil ? .end(position ?? .start) : .cursor(position ?? .start)
        func start(_ format: some StreamFormat, opening: [UInt8]) -> @Sendable (ResponseStream) -> Void {
            { [streams] stream in
                stream.write(opening)
                CoreActor.run { streams.add(stream, in: format, for: caller, device: device, at: from) }
            }
        }
        guard request.http.wantsWebSocket else {
            let opening = EventText.opening(cursor: cursor, isReset: position == nil)
            return .stream(headers: EventText.headers, onOpen: start(EventText(), opening: opening))
        }
        let opening = PageFrames.opening(cursor: cursor, isReset: position == nil)
        return .webSocket(for: request.http, start: start(PageFrames(), opening: opening))
    }
}
