import TocsinModel
import TocsinRecords
import TocsinReplication

extension AuditRule {
    static let teams: [AuditRule] = [
        AuditRule(Kinds.team) { AuditEvent("team.created", .team($0.owner), in: .roster($0.owner)) },
        AuditRule(Kinds.teamMember) { change in
            memberEvent(change.owner, from: change.earlier??.role, to: change.value?.role, in: .roster(change.name))
        },
        AuditRule(Kinds.teamGroup) { change in
            guard let group = change.value ?? change.earlier ?? nil else { return nil }
            let action = change.value == nil ? "group.removed" : "group.saved"
            return AuditEvent(action, .named(group.name), in: .roster(change.owner), group.role.rawValue)
        },
        AuditRule(Kinds.teamTopic, needs: { _, topic in [Kinds.topic.key(topic).address] }) { change in
            // A topic that a team makes is told of by the record in its shard.
            let team = change.value.team
            guard change.name.owner != team.owner else { return nil }
            let detail = "to \(change.write.name(of: team))"
            return AuditEvent("topic.given", .topic(change.name), in: .gift(change.name, to: team), detail)
        },
    ]

    static let onCall: [AuditRule] = [
        AuditRule(Kinds.scheduleVersion) { change in
            // Each edit is a record of its own. One that is written again is only being given an expiry.
            guard change.earlier == nil else { return nil }
            let subject = AuditEvent.Subject.named(change.value.name)
            guard let settings = change.value.settings?.value else {
                return AuditEvent("schedule.deleted", subject, in: .team(change.owner))
            }
            let layers = zip(settings.layers, change.value.layers).map { layer, people in
                layer.summary(naming: people.users.map { change.write.name(of: $0) })
            }
            let detail =
                "from \(Timestamp(milliseconds: change.value.from)), in \(settings.timeZone): "
                + layers.joined(separator: "; ")
            return AuditEvent("schedule.saved", subject, in: .team(change.owner), detail)
        },
        AuditRule(Kinds.scheduleOverride) { change in
            // A cancellation is told by the override as it was.
            guard let override = (change.earlier ?? nil) ?? change.value else { return nil }
            let shift = override.shift
            let detail =
                "\(change.write.name(of: shift.user)) from \(Timestamp(milliseconds: shift.start)) "
                + "until \(Timestamp(milliseconds: shift.end))"
            let action = change.earlier == nil ? "override.created" : "override.cancelled"
            return AuditEvent(action, .named(override.schedule), in: .team(change.owner), detail)
        },
        AuditRule(Kinds.calendar) { change in
            guard let calendar = change.value ?? change.earlier ?? nil else { return nil }
            let subject: AuditEvent.Subject = calendar.team == nil ? .user(change.owner) : .named(calendar.schedule)
            let action = change.value == nil ? "calendar.revoked" : "calendar.created"
            return AuditEvent(action, subject, in: .preferences(change.owner))
        },
    ]

}

extension ScheduleSettings.Layer {
    /// Such as `ana, ben every 7d from 2027-10-25T09:00, only mon-fri 09:00-17:00`.
    fileprivate func summary(naming people: [String]) -> String {
        let turns = "\(people.joined(separator: ", ")) every \(every) from \(start)"
        guard let only else { return turns }
        let windows = only.map { window in
            let days = window.days?.joined(separator: ",") ?? "daily"
            return "\(days) \(window.from ?? "00:00")-\(window.to ?? "24:00")"
        }
        return "\(turns), only \(windows.joined(separator: " and "))"
    }
}
