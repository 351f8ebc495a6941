import TocsinReplication

/// How far the incidents of the topics that a node holds have escalated.
///
/// Like a `Timetable`, every replica keeps one from the same records, in whatever order they arrive. An incident is
/// counted from its first message after its last end, so an update does not set the clock back.
package struct Escalations: Sendable {
    package typealias Incident = Timetable.Incident

    /// A message that its topic's rule applies to.
    package struct Alarm: Equatable, Sendable {
        package let messageID: String
        package let stamp: Stamp
        /// When each step is due, in seconds, as the rule had it then. They ascend.
        package let delays: [Int64]

        package init(messageID: String, stamp: Stamp, delays: [Int64]) {
            self.messageID = messageID
            self.stamp = stamp
            self.delays = delays
        }

        func stepCount(dueBy time: UnixMilliseconds) -> Int {
            delays.count { $0 == 0 || stamp.time + $0 * 1000 <= time }
        }
    }

    /// A step of the incident that a message opened.
    package struct Job: Equatable, Sendable {
        package let incident: Incident
        package let messageID: String
        package let step: Int
    }

    private struct Course {
        /// By stamp.
        var alarms: [Alarm] = []
        var ends: [Stamp] = []
        /// How many steps this node has made, of the incident that a message opened.
        var made = (messageID: "", count: 0)

        /// The first alarm of the run that was the latest at a stamp, and that run's end.
        func run(at stamp: Stamp) -> (opener: Alarm, end: Stamp?)? {
            guard let latest = alarms.last(where: { $0.stamp <= stamp }) else { return nil }
            let earlierEnd = ends.last { $0 < latest.stamp }
            let opener = alarms.first { alarm in earlierEnd.map { $0 < alarm.stamp } ?? true } ?? latest
            return (opener, ends.first { $0 >= latest.stamp })
        }

        var opener: Alarm? { run(at: Stamp(rawValue: .max)).flatMap { $0.end == nil ? $0.opener : nil } }
    }

    /// How long an alarm is remembered.
    package static let lifetime = Duration.seconds(86400)
    /// Alarms kept for one incident, and ends too.
    static let historyLimit = 64

    private var courses: [Incident: Course] = [:]
    /// When an incident's next step may be due. It is absent once all have been made.
    private var dueAt: [Incident: UnixMilliseconds] = [:]

    package init() {}

    package mutating func raised(_ alarm: Alarm, for incident: Incident) {
        var course = courses.removeValue(forKey: incident) ?? Course()
        if !course.alarms.contains(alarm) {
            course.alarms.append(alarm)
            course.alarms.sort { ($0.stamp, $0.messageID) < ($1.stamp, $1.messageID) }
        }
        if course.alarms.count > Self.historyLimit {
            course.alarms.remove(at: course.alarms[0] == course.opener ? 1 : 0)
        }
        courses[incident] = course
        dueAt[incident] = .min
    }

    package mutating func ended(_ incident: Incident, at stamp: Stamp) {
        let ends = Set((courses[incident]?.ends ?? []) + [stamp]).sorted().suffix(Self.historyLimit)
        courses[incident, default: Course()].ends = Array(ends)
        dueAt[incident] = .min
    }

    /// The last step that had been reached by a stamp, or by the end before it: -1 for none, and `Int.max` for all,
    /// which includes any that the rule has gained since. Nil if nothing had escalated by then.
    package func reach(of incident: Incident, by stamp: Stamp) -> Int? {
        courses[incident]?.run(at: stamp).map { opener, end in
            let count = opener.stepCount(dueBy: min(stamp, end ?? stamp).time)
            return count == opener.delays.count ? .max : count - 1
        }
    }

    /// The latest message of the incident that a message opened. Nil once that has ended.
    package func latestMessage(of incident: Incident, openedBy messageID: String) -> String? {
        guard let course = courses[incident], let latest = course.alarms.last,
            let opened = course.alarms.first(where: { $0.messageID == messageID }),
            course.ends.last.map({ $0 < opened.stamp }) ?? true
        else { return nil }
        return latest.messageID
    }

    /// The steps that have fallen due, also those that were missed while no replica was up. `rank` gives this node's
    /// place among a topic's workers, if it has one.
    package mutating func takeJobs(at now: UnixMilliseconds, rank: (Scope) -> Int?) -> [Job] {
        var jobs: [Job] = []
        for incident in dueAt.filter({ $0.value <= now }).keys.sorted() {
            guard let course = courses[incident], let opener = course.opener else {
                dueAt[incident] = nil
                continue
            }
            guard let rank = rank(incident.topic) else { continue }
            // The message itself serves a step that is due at once.
            let made = course.made.messageID == opener.messageID ? course.made.count : opener.stepCount(dueBy: .min)
            let due = max(
                made, opener.stepCount(dueBy: now - DispatchLimits.standbyPatience.milliseconds * Int64(rank)))
            jobs += (made..<due).map { Job(incident: incident, messageID: opener.messageID, step: $0) }
            courses[incident]?.made = (opener.messageID, due)
            dueAt[incident] = opener.delays.dropFirst(due).first.map { opener.stamp.time + $0 * 1000 }
        }
        return jobs
    }

    /// The step is offered again, with those after it.
    package mutating func failed(_ job: Job, at now: UnixMilliseconds) {
        guard let made = courses[job.incident]?.made, made.messageID == job.messageID else { return }
        courses[job.incident]?.made.count = min(made.count, job.step)
        dueAt[job.incident] = now + Timetable.retryDelay.milliseconds
    }

    /// Forgets incidents in which nothing has happened for `lifetime`, and those of topics that are no longer held.
    package mutating func prune(at time: UnixMilliseconds, keeping isHeld: (Scope) -> Bool) {
        courses = courses.filter { incident, course in
            let last = max(course.alarms.last?.stamp ?? .zero, course.ends.last ?? .zero)
            return last.time + Self.lifetime.milliseconds > time && isHeld(incident.topic)
        }
        dueAt = dueAt.filter { [courses] in courses[$0.key] != nil }
    }
}
