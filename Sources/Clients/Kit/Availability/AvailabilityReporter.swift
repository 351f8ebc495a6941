import Foundation

/// Tells Tocsin or InfluxDB how an app's own requests went, so that a rule can notice an API that fails its users.
///
/// ```swift
/// let reporter = try AvailabilityReporter(
///     writingTo: [URL(string: "https://alerts.example.com/api/v2/write")!], token: metricsToken, storeAt: file)
/// let orders = try await reporter.load(request) { data, _ in try JSONDecoder().decode([Order].self, from: data) }
/// ```
///
/// Each request is one point: `APIHealth,host=api.example.com,path=/orders duration=0.123,outcome="ok"`. Points are
/// sent in gzip batches, and wait on the disk while that fails. Reporting never fails a request.
public actor AvailabilityReporter {
    public struct Options: Sendable {
        public var measurement = "APIHealth"
        /// Added to every point, such as the app's version. Each combination is a series of its own.
        public var tags: [String: String] = [:]
        /// A batch is sent once no request has ended for this long.
        public var quietTime = Duration.seconds(5)
        /// It is sent anyway when its first point is this old.
        public var ageLimit = Duration.seconds(30)
        /// It is sent at once when it has this many points, from 1 to 5,000.
        public var batchSize = 500
        /// The most that waits, compressed. Beyond it the oldest batches are dropped.
        public var storedByteLimit = 1 << 20

        public init() {}
    }

    /// What has become of the points.
    public struct Status: Equatable, Sendable {
        public let waitingCount: Int
        /// Since the reporter was made: those beyond the bound, those that could not be stored, and those in batches
        /// that the server refused in whole or in part.
        public let droppedCount: Int
        /// Why the latest attempt did not work, if it did not.
        public let failure: String?
    }

    /// The name is spelled out so that UIKit need not be linked.
    static let backgroundNotification = Notification.Name("UIApplicationDidEnterBackgroundNotification")
    private static let timeout = Duration.seconds(10)

    private let store: ReportStore
    private let options: Options
    private let token: String?
    private let executor = QueueExecutor(name: "tocsin-reporter")
    /// The one that answered last comes first.
    private var urls: [String]
    /// This is safe to share, because it is set once in `init` and read only in `deinit`.
    private nonisolated(unsafe) var observer: (any NSObjectProtocol)?
    private var timer: Task<Void, any Error>?
    private var sending: Task<Void, Never>?
    private var firstPointAt: ContinuousClock.Instant?
    private var retryAt: ContinuousClock.Instant?
    private var backoff: Backoff
    private var lastNanoseconds: Int64 = 0
    private var droppedCount = 0
    private var failure: String?

    public nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

    /// Points that an earlier launch left are sent after the first quiet time.
    ///
    /// - Parameters:
    ///   - urls: Whole write URLs without `precision`, tried in turn: Tocsin's `/api/v2/write` on each node, InfluxDB's
    ///     `/api/v2/write?org=ORG&bucket=NAME`, or `/write?db=NAME`.
    ///   - token: For Tocsin, one of scope `metrics`. For InfluxDB 1, `USER:PASSWORD`.
    ///   - location: A file of the reporter's own. With nil, points wait in memory.
    ///   - options: Names and limits.
    public init(writingTo urls: [URL], token: String?, storeAt location: URL?, options: Options = Options()) throws {
        let isUsable = { (url: URL) in
            ["http", "https"].contains(url.scheme) && url.host() != nil && url.query()?.contains("precision=") != true
        }
        guard !urls.isEmpty, urls.allSatisfy(isUsable), !options.measurement.isEmpty else {
            throw TocsinError(.invalid, "A reporter needs a measurement, and http or https URLs without \"precision\".")
        }
        store = try ReportStore(at: location)
        self.urls = urls.map(\.absoluteString)
        self.token = try token.map(TocsinClient.checked(token:))
        self.options = options
        backoff = Backoff(first: options.quietTime, longest: .seconds(300))
        observer = NotificationCenter.default.addObserver(forName: Self.backgroundNotification, object: nil, queue: nil)
        {
            [weak self] _ in
            Task { await self?.flush() }
        }
        Task { await scheduleLeftovers() }
    }

    deinit {
        timer?.cancel()
        if let observer { NotificationCenter.default.removeObserver(observer) }
    }

    public var status: Status {
        Status(waitingCount: (try? store.pointCount) ?? 0, droppedCount: droppedCount, failure: failure)
    }

    /// Records a request that the app has made and timed itself.
    public func record(_ url: URL, path: String? = nil, duration: Duration, outcome: RequestOutcome) {
        // InfluxDB keeps one point for each series and time.
        lastNanoseconds = max(lastNanoseconds + 1, Int64(exactly: (Date().timeIntervalSince1970 * 1e9).rounded()) ?? 0)
        let own = [
            "host": url.host(percentEncoded: false)?.lowercased() ?? "",
            "path": path ?? AvailabilityPoint.path(of: url),
        ]
        let point = AvailabilityPoint(
            measurement: options.measurement, tags: options.tags.merging(own) { $1 }, duration: duration,
            outcome: outcome, nanoseconds: lastNanoseconds)
        let first = firstPointAt ?? .now
        var due = min(.now + options.quietTime, first + options.ageLimit)
        firstPointAt = first
        do {
            if try store.add(point.line) >= min(options.batchSize, 5000) {
                try seal()
                due = .now
            }
        } catch {
            droppedCount += 1
            failure = "\(error)"
        }
        // A full batch that waits for its turn must not be put off by later points.
        if (try? store.oldestBatch()) != nil { due = .now }
        schedule(at: max(due, retryAt ?? due))
    }

    /// Tries to send everything now. On iOS this happens by itself when the app goes to the background.
    public func flush() async {
        while let sending { await sending.value }
        let task = Task {
            await sendAll()
            sending = nil
        }
        sending = task
        await task.value
    }

    /// A point may have been recorded already, and be due sooner.
    private func scheduleLeftovers() { if timer == nil { schedule(at: .now + options.quietTime) } }

    private func schedule(at time: ContinuousClock.Instant) {
        timer?.cancel()
        timer = Task { [weak self] in
            try await Task.sleep(until: time)
            await self?.timerFired()
        }
    }

    /// An attempt that is under way goes on until no batch is left, and then sets the timer if need be.
    private func timerFired() async { if sending == nil { await flush() } }

    private func seal() throws {
        droppedCount += try store.seal(byteLimit: options.storedByteLimit)
        firstPointAt = nil
    }

    /// Loose points are sealed last, so that a long time offline does not make many small batches.
    private func sendAll() async {
        do {
            while let batch = try store.oldestBatch() { try await send(batch) }
            try seal()
            while let batch = try store.oldestBatch() { try await send(batch) }
            retryAt = nil
            backoff.reset()
            if let firstPointAt { schedule(at: min(.now + options.quietTime, firstPointAt + options.ageLimit)) }
        } catch {
            let time = ContinuousClock.now + backoff.next()
            failure = (error as? Reply.Failure)?.reason ?? "\(error)"
            retryAt = time
            schedule(at: time)
        }
    }

    /// Throws if the batch is to be tried again.
    private func send(_ batch: ReportStore.Batch) async throws {
        var headers = ["Content-Encoding": "gzip", "Content-Type": "text/plain; charset=utf-8"]
        headers["Authorization"] = token.map { "Token \($0)" }
        var reason = ""
        for (index, url) in urls.enumerated() {
            let request = WebRequest(method: "POST", url: url, headers: headers, body: batch.gzip)
            do {
                let (status, text) = try await URLSessionTransport.shared.exchange(request, timeout: Self.timeout) {
                    ($0.status, String(decoding: try await $1.body(timeout: Self.timeout).prefix(300), as: UTF8.self))
                }
                reason = "The server answered \(status): \(text)"
                // A 200 comes from something on the way, such as the sign-in page of a network.
                guard [204, 400, 413, 422].contains(status) else { continue }
                failure = status == 204 ? nil : reason
                if status != 204 { droppedCount += batch.pointCount }
                urls.swapAt(0, index)
                return try store.remove(batch)
            } catch let error as Reply.Failure {
                reason = error.reason
            }
        }
        throw Reply.Failure(reason: reason)
    }
}
