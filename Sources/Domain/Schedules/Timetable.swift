import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTimeZones
import TocsinUnicode

/// All the versions and overrides of one schedule. Who is on call follows from these and the time.
package struct Timetable: Sendable {
    private struct Version {
        let stored: ScheduleVersion
        let rotations: [Rotation]
        /// From its own time until that of any version that was made later.
        let period: Period
    }

    /// The version that was made last.
    package let latest: ScheduleVersion
    /// The latest version's time zone, if it has one that this node knows.
    package let zone: HostTimeZone?
    /// In the order in which they were made. A deletion of the schedule has ended those before it.
    package let overrides: [(id: String, value: StoredOverride)]
    /// False if some of it could not be read, so that its shifts may be wrong.
    package internal(set) var isWhole = true

    private var versions: [Version] = []

    /// Nil without versions. Both lists may be in any order.
    package init?(versions stored: [ScheduleVersion], overrides: [(id: String, value: StoredOverride)]) {
        let newestFirst = stored.sorted { $0.madeAt > $1.madeAt }
        guard let latest = newestFirst.first else { return nil }
        self.latest = latest
        zone = latest.settings.flatMap { try? HostTimeZone(stored: $0.value.timeZone) }
        let deletions = newestFirst.filter { $0.settings == nil }
        self.overrides = overrides.sorted { ($0.value.madeAt, $0.id) < ($1.value.madeAt, $1.id) }.map { id, value in
            var value = value
            let end = deletions.last { $0.madeAt > value.madeAt }?.from ?? .max
            value.shift.period = value.shift.period.clamped(to: 0..<end)
            return (id, value)
        }
        var end = UnixMilliseconds.max
        for version in newestFirst where version.from < end {
            let rotations = try? Self.rotations(of: version)
            if rotations == nil { isWhole = false }
            versions.append(Version(stored: version, rotations: rotations ?? [], period: version.from..<end))
            end = version.from
        }
        versions.reverse()
    }

    /// What tells a schedule from its team's others, however its name is spelled.
    package static func key(ofName name: String) -> String {
        Base62.digits(from: derivedHash("schedule", Array(name.folded.withoutOuterSpaces.utf8)), count: 12)
    }

    package var name: String { latest.name }
    package var key: String { Self.key(ofName: name) }
    package var isDeleted: Bool { latest.settings == nil }
    var recordCount: Int { versions.count + overrides.count }

    /// The final shifts, cut to a period. A gap is left out.
    ///
    /// - Parameter absentSince: When somebody left or was disabled. From then on, the layers below show through.
    package func shifts(in period: Period, absentSince: (UserID) -> UnixMilliseconds?) -> [UserShift] {
        var absences: [UserID: UnixMilliseconds] = [:]
        func present(_ shifts: [UserShift]) -> [UserShift] {
            shifts.compactMap { shift in
                let end = absences[shift.user] ?? absentSince(shift.user) ?? .max
                absences[shift.user] = end
                return shift.start < end ? UserShift(shift.user, shift.start..<min(shift.end, end)) : nil
            }
        }
        var layered: [UserShift] = []
        for version in versions where version.period.overlaps(period) {
            let part = version.period.clamped(to: period)
            layered += version.rotations.reduce([]) { $0.covered(by: present($1.shifts(in: part))) }
        }
        var overridden: [UserShift] = []
        for (_, override) in overrides where override.shift.period.overlaps(period) {
            overridden = overridden.covered(by: present([override.shift].within([period])))
        }
        return layered.covered(by: overridden)
    }

    /// The layers that count at a time.
    package func rotations(at time: UnixMilliseconds) -> [Rotation] {
        versions.first { $0.period.contains(time) }?.rotations ?? []
    }

    /// Changes whenever the shifts may have, other than by the passing of time.
    func edition(isAbsent: (UserID) -> Bool) -> UInt64 {
        var digest = Fingerprint()
        for version in versions { digest.add(version.stored.madeAt.rawValue) }
        for (_, override) in overrides { digest.add(bytes: override.wireBytes) }
        let people = versions.flatMap(\.stored.layers).flatMap(\.users) + overrides.map(\.value.shift.user)
        for user in Set(people).sorted() where isAbsent(user) { digest.add(bytes: user.scope.bytes) }
        return digest.value
    }

    private static func rotations(of version: ScheduleVersion) throws(Problem) -> [Rotation] {
        guard let settings = version.settings?.value else { return [] }
        let rotations = try Rotation.all(of: settings, in: try HostTimeZone(stored: settings.timeZone))
        return zip(rotations, version.layers).map { rotation, people in
            var rotation = rotation
            rotation.people = people
            return rotation
        }
    }
}
