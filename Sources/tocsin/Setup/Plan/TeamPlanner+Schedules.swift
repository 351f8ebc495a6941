import TocsinModel
import TocsinPaging
import TocsinSchedules
import TocsinSettings
import TocsinTimeZones

extension TeamPlanner {
    func planSchedules() {
        var added = 0
        for schedule in declared.value.schedules ?? [] {
            let old = present.schedules.first { $0.name.comparable == schedule.name.comparable }
            if old == nil { added += 1 }
            plan(schedule, old: old)
        }
        checkRoom(
            for: "schedules", present: present.schedules.count, added: added, limit: Schedules.perTeamLimit,
            line: declared.place.line(of: "schedules"))
    }

    /// It follows the topics, whose escalations must have let go of a schedule first.
    func pruneSchedules() {
        let line = declared.place.line(of: "schedules")
        for schedule in present.schedules where !isListed(schedule: schedule.name) {
            add(
                deletion(
                    "schedule \(name):\(schedule.name)", line: line, .path(path(ofSchedule: schedule.name)),
                    loses: "Nobody is on call for it from now on, and its overrides end."))
            guard prunes else { continue }
            for topic in untouchedTopics {
                let named = (topic.topic.escalation?.steps ?? []).flatMap { $0.schedules ?? [] }
                guard named.contains(where: { $0.comparable == schedule.name.comparable }) else { continue }
                note(
                    line: line,
                    "--prune would delete the schedule \(quoted(schedule.name)), but the escalation of "
                        + "\(quoted(topic.topic.name)) names it.")
            }
        }
    }

    /// A schedule's name as the server spells it. Nil, with a mistake, if the team will have no such schedule.
    func scheduleName(matching typed: String, line: Int) -> String? {
        let known = present.schedules.map(\.name) + (declared.value.schedules ?? []).map(\.name)
        guard let found = known.first(where: { $0.comparable == typed.comparable }) else {
            note(line: line, "\(quoted(name)) has no schedule \(quoted(typed)).\(suggestion(for: typed, among: known))")
            return nil
        }
        guard !prunes || isListed(schedule: found) else {
            note(line: line, "\(quoted(typed)) is not under \"schedules\", so --prune would delete it.")
            return nil
        }
        return found
    }

    private func isListed(schedule name: String) -> Bool {
        declared.value.schedules?.contains { $0.name.comparable == name.comparable } ?? true
    }

    private func path(ofSchedule name: String) -> String { "\(path)/schedules/\(name.percentEncoded())" }

    private func plan(_ schedule: Declared<DeclaredSchedule>, old: OnCallSchedule?) {
        // Somebody who has left may stay in a schedule, but only as it has them written.
        let listed = old?.people ?? [:]
        let known = people.with(Array(listed.values))
        var settings = schedule.value.settings
        for (index, place) in schedule.value.layerPlaces.enumerated() {
            settings.layers[index].users = settings.layers[index].users.enumerated().map { position, typed in
                let reference = known.id(of: typed) ?? listed[typed]?.id ?? typed
                let line = place.line(ofItem: position, of: "users")
                let id = self.id(of: reference, writtenAs: typed, among: known, line: line) ?? typed
                guard people.id(of: id) == nil else { return id }
                return listed.filter { $0.value.id == id }.keys.min() ?? id
            }
        }
        let lines = SetupText.lines(of: settings) { known.label(of: listed[$0]?.id ?? $0) }
        guard
            var change = change(
                "schedule \(name):\(schedule.name)", from: old.map { people.lines(of: $0) }, to: lines,
                line: schedule.place.line, .path(path(ofSchedule: schedule.name)), body: settings)
        else { return }
        check(settings, of: schedule)
        var warnings: [String] = []
        if let old, let warning = gapWarning(from: old.settings, to: settings) { warnings.append(warning) }
        if let old, old.since > now {
            warnings.append("It counts from now, and replaces the edit that was waiting for \(old.since).")
        }
        if !warnings.isEmpty { change.warning = warnings.joined(separator: " ") }
        changes.append(change)
    }

    /// Nil unless an edit uncovers some of the next 30 days. Overrides are not counted.
    private func gapWarning(from old: ScheduleSettings, to new: ScheduleSettings) -> String? {
        guard let before = try? Schedules.rotations(of: old), let after = try? Schedules.rotations(of: new) else {
            return nil
        }
        let month = now.milliseconds..<now.milliseconds + 30 * Milliseconds.day
        let covered = before.flatMap { $0.coverage(in: month) }
        let gaps = after.flatMap { $0.coverage(in: month) }.gaps(in: month)
        let opened = gaps.filter { gap in covered.contains { $0.overlaps(gap) } }
        guard let first = opened.first else { return nil }
        let time = LocalTimeText(in: try? HostTimeZone(field: new.timeZone))
        let start = first.lowerBound == month.lowerBound ? "now" : time(first.lowerBound)
        let end = (first.upperBound == month.upperBound ? "at least " : "") + time(first.upperBound)
        let others = opened.count > 1 ? " It opens \(opened.count) gaps in the next 30 days." : ""
        return "This leaves nobody on call from \(start) until \(end) (\(time.zoneName)).\(others)"
    }

    /// Each layer is first checked alone, so that its mistake has its own line.
    private func check(_ settings: ScheduleSettings, of schedule: Declared<DeclaredSchedule>) {
        let earlierCount = mistakes.count
        checked(at: SetupPlace(line: schedule.place.line)) { try Schedules.checkedName(schedule.name) }
        checked(at: schedule.place) { try HostTimeZone(field: settings.timeZone) }
        for (layer, place) in zip(settings.layers, schedule.value.layerPlaces) {
            checked(at: place) { try Schedules.rotations(of: ScheduleSettings(timeZone: "UTC", layers: [layer])) }
        }
        if mistakes.count == earlierCount { checked(at: schedule.place) { try Schedules.rotations(of: settings) } }
    }
}
