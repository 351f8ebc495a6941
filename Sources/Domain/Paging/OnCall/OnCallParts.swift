import TocsinAccounts
import TocsinEventLoop
import TocsinLog
import TocsinRecords
import TocsinSchedules
import TocsinTopics

/// What paging has for teams' schedules, wired to each other.
@CoreActor
package struct OnCallParts {
    package let schedules: Schedules
    package let calendars: Calendars
    package let checks: EscalationChecks

    private let watch: ShiftWatch

    init(
        records: Records, users: Users, teams: Teams, quietTimes: QuietTimes, topics: Topics, held: HeldTopics,
        sharing: Sharing, timetables: Timetables, responders: Responders, publisher: Publisher, incidents: Incidents,
        silences: Silences, logger: Logger
    ) {
        schedules = Schedules(records: records, users: users, teams: teams, topics: topics, timetables: timetables)
        calendars = Calendars(
            records: records, users: users, teams: teams, timetables: timetables, schedules: schedules)
        checks = EscalationChecks(
            records: records, users: users, teams: teams, topics: topics, held: held, sharing: sharing,
            timetables: timetables, responders: responders, publisher: publisher)
        let notices = ShiftNotices(
            records: records, users: users, teams: teams, topics: topics, quietTimes: quietTimes,
            timetables: timetables,
            incidents: incidents, silences: silences)
        watch = ShiftWatch(
            records: records, teams: teams, topics: topics, sharing: sharing, timetables: timetables,
            responders: responders, notices: notices, logger: logger)
    }

    func start() {
        checks.start()
        watch.start()
    }
}
