import Testing
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinSchedules

/// How shifts follow from a schedule's settings and the time.
struct ShiftTests {
    private static func time(_ text: String) -> UnixMilliseconds {
        Timestamp(parsing: text + ":00Z")?.milliseconds ?? 0
    }
    private static func user(_ name: String) -> UserID { UserID(Scope(bytes: Array(name.utf8))) }

    /// Each is a user's one letter, and the shift's start and end in UTC without the year.
    private func shifts(
        _ layers: [ScheduleSettings.Layer], in zone: String, from start: String, to end: String, absent: String = ""
    ) throws -> [String] {
        var version = ScheduleVersion()
        version.settings = AsJSON(ScheduleSettings(timeZone: zone, layers: layers))
        version.layers = layers.map { layer in
            var people = ScheduleVersion.Layer()
            people.users = layer.users.map(Self.user)
            return people
        }
        let timetable = try #require(Timetable(versions: [version], overrides: []))
        return timetable.shifts(in: Self.time(start)..<Self.time(end)) { $0 == Self.user(absent) ? 0 : nil }.map {
            shift in
            let ends = [shift.start, shift.end].map { Timestamp(milliseconds: $0).description.dropFirst(5).prefix(11) }
            return "\(Unicode.Scalar(shift.user.scope.bytes[0])) \(ends[0]) \(ends[1])"
        }
    }

    @Test(arguments: [
        ("Europe/Berlin", "2027-10-25T09:00", "7d", "A 10-25T07:00 11-01T08:00"),
        ("Europe/Berlin", "2027-03-22T09:00", "7d", "A 03-22T08:00 03-29T07:00"),
        ("Europe/Berlin", "2027-03-28T02:30", "1d", "A 03-28T01:00 03-29T00:30"),
        ("Europe/Berlin", "2027-10-31T02:30", "1d", "A 10-31T00:30 11-01T01:30"),
        ("America/Santiago", "2027-09-05T00:00", "1d", "A 09-05T04:00 09-06T03:00"),
        ("Australia/Lord_Howe", "2027-10-02T09:00", "1d", "A 10-01T22:30 10-02T22:00"),
        ("America/New_York", "2027-03-08T09:00", "7d", "A 03-08T14:00 03-15T13:00"),
    ])
    func aHandOffFollowsTheLocalClock(zone: String, start: String, every: String, expected: String) throws {
        let layer = ScheduleSettings.Layer(users: ["A", "B"], start: start, every: every)
        let all = try shifts([layer], in: zone, from: "2027-01-01T00:00", to: "2028-01-01T00:00")
        #expect(all.first == expected)
        #expect(zip(all, all.dropFirst()).allSatisfy { $0.suffix(11) == $1.dropFirst(2).prefix(11) })
    }

    @Test func aTurnThatTheClocksSkipIsEmptyAndTheOrderGoesOn() throws {
        let layer = ScheduleSettings.Layer(users: ["A", "B", "C"], start: "2027-03-28T01:00", every: "1h")
        #expect(
            try shifts([layer], in: "Europe/Berlin", from: "2027-03-28T00:00", to: "2027-03-28T03:00") == [
                "A 03-28T00:00 03-28T01:00", "C 03-28T01:00 03-28T02:00", "A 03-28T02:00 03-28T03:00",
            ])
    }

    @Test func aLaterLayerWinsInItsHoursAndANightBelongsToTheDayOnWhichItStarts() throws {
        let layers: [ScheduleSettings.Layer] = [
            .init(users: ["A"], start: "2027-01-01", every: "1d"),
            .init(
                users: ["B"], start: "2027-01-01", every: "1d",
                only: [.init(days: ["Friday"], from: "22:00", to: "7:00")]),
        ]
        #expect(
            try shifts(layers, in: "UTC", from: "2027-01-14T00:00", to: "2027-01-18T00:00") == [
                "A 01-14T00:00 01-15T22:00", "B 01-15T22:00 01-16T07:00", "A 01-16T07:00 01-18T00:00",
            ])
        #expect(
            try shifts(layers, in: "UTC", from: "2027-01-14T00:00", to: "2027-01-18T00:00", absent: "B") == [
                "A 01-14T00:00 01-18T00:00"
            ])
    }

    @Test func anEscalationWithoutSchedulesIsStoredAsFormat1StoredIt() throws {
        var old = ByteWriter()
        old.write(byte: 4)
        old.write(number: 1)
        old.write(number: 60)
        old.write([Self.user("A")])
        var escalation = try Escalation(wireBytes: old.bytes)
        #expect(escalation == Escalation(priority: 4, steps: [.init(afterSeconds: 60, users: [Self.user("A")])]))
        #expect(escalation.wireBytes == old.bytes)

        escalation = Escalation(
            priority: 4, steps: [.init(afterSeconds: 60, users: [Self.user("A")], schedules: ["x"])])
        escalation.startOverCount = 2
        escalation.startOverSeconds = 30
        #expect(escalation.wireBytes.starts(with: old.bytes))
        #expect(try Escalation(wireBytes: escalation.wireBytes) == escalation)
        #expect(escalation.stepSeconds == [60, 150, 240])
    }
}
