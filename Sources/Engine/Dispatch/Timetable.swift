import TocsinReplication

/// The timers of the topics that a node holds: pages to repeat.
///
/// Every replica keeps one, from the same records, so a timer outlives any node. The topic's owner runs it when it is
/// due, and each standby `DispatchLimits.standbyPatience` later for each rank. What a timer writes has a derived key,
/// so running it twice makes the same thing.
package struct Timetable: Sendable {
    /// The messages of one topic that share a key, or a single message that has none.
    package struct Incident: Hashable, Comparable, Sendable {
        package let topic: Scope
        package let name: String

        package init(topic: Scope, name: String) {
            self.topic = topic
            self.name = name
        }

        package static func < (left: Self, right: Self) -> Bool { (left.topic, left.name) < (right.topic, right.name) }
    }

    /// A message that is pushed again and again until its incident ends.
    package struct Page: Equatable, Sendable {
        package let messageID: String
        package let start: Stamp
        package let interval: Duration
        package let until: UnixMilliseconds

        package init(messageID: String, start: Stamp, interval: Duration, until: UnixMilliseconds) {
            self.messageID = messageID
            self.start = start
            self.interval = max(interval, .seconds(1))
            self.until = until
        }

        func repeatNumber(at time: UnixMilliseconds) -> Int64 { (time - start.time) / interval.milliseconds }
    }

    /// A repeat to make. Those that were missed, while no replica was up, are not made up for.
    package struct Job: Equatable, Sendable {
        package let topic: Scope
        package let messageID: String
        package let number: Int64
    }

    package static let retryDelay = Duration.seconds(1)

    private var pages: [Incident: (page: Page, lastRepeat: Int64)] = [:]
    private var ends: [Incident: (stamp: Stamp, expiry: UnixMilliseconds)] = [:]

    package init() {}

    /// An incident's latest page takes the place of the earlier ones.
    package mutating func pageOpened(_ page: Page, for incident: Incident) {
        guard ends[incident].map({ $0.stamp < page.start }) ?? true else { return }
        guard pages[incident].map({ ($0.page.start, $0.page.messageID) < (page.start, page.messageID) }) ?? true else {
            return
        }
        pages[incident] = (page, 0)
    }

    /// An acknowledgement or a resolution ends the pages up to its stamp, also those that arrive after it.
    package mutating func incidentEnded(
        _ incident: Incident, at stamp: Stamp, rememberingUntil expiry: UnixMilliseconds
    ) {
        if ends[incident].map({ $0.stamp < stamp }) ?? true { ends[incident] = (stamp, expiry) }
        if pages[incident].map({ $0.page.start <= stamp }) ?? false { pages[incident] = nil }
    }

    /// Whether a message's page has been neither ended nor replaced.
    package func isPaging(_ messageID: String, for incident: Incident) -> Bool {
        pages[incident]?.page.messageID == messageID
    }

    /// The jobs that have fallen due. `rank` gives this node's place among a topic's workers, if it has one.
    package mutating func takeJobs(at now: UnixMilliseconds, rank: (Scope) -> Int?) -> [Job] {
        func ownTime(for topic: Scope) -> UnixMilliseconds? {
            rank(topic).map { now - DispatchLimits.standbyPatience.milliseconds * Int64($0) }
        }
        var jobs: [Job] = []
        for (incident, entry) in pages.filter({ $0.value.page.repeatNumber(at: now) > $0.value.lastRepeat }).sorted(
            by: { $0.key < $1.key })
        {
            guard let time = ownTime(for: incident.topic), time <= entry.page.until else { continue }
            let number = entry.page.repeatNumber(at: time)
            guard number > entry.lastRepeat else { continue }
            pages[incident]?.lastRepeat = number
            jobs.append(Job(topic: incident.topic, messageID: entry.page.messageID, number: number))
        }
        return jobs
    }

    /// Forgets what has run out by an agreed time, and the timers of topics that are deleted or no longer held.
    package mutating func prune(at time: UnixMilliseconds, keeping isHeld: (Scope) -> Bool) {
        // A page's last repeat may still be on its way when its time runs out.
        pages = pages.filter { $1.page.until + DispatchLimits.sendTimeout.milliseconds > time && isHeld($0.topic) }
        ends = ends.filter { $1.expiry > time && isHeld($0.topic) }

    }
}
