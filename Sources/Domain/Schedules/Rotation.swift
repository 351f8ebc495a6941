import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTimeZones
import TocsinUnicode

/// One layer of a schedule, checked. Each hand-off is worked out from the first by the local clock, and a turn lasts
/// until the next, so a change of the clocks leaves no gap.
package struct Rotation: Sendable {
    static let layerLimit = 10
    static let userLimit = 100
    static let windowLimit = 14
    static let turnSeconds: ClosedRange<Int64> = 3600...366 * 86_400

    package var people = ScheduleVersion.Layer()

    private let zone: HostTimeZone
    /// The local clock's reading at the first hand-off, in seconds since 1970.
    private let start: Int64
    private let lengthSeconds: Int64
    private let windows: [WeeklyWindow]?

    /// Checks all of a schedule but for who its users are. The rotations have no people yet.
    package static func all(of settings: ScheduleSettings, in zone: HostTimeZone) throws(Problem) -> [Rotation] {
        guard (1...layerLimit).contains(settings.layers.count) else {
            throw .invalid("field", "A schedule needs from 1 to \(layerLimit) layers.")
        }
        var rotations: [Rotation] = []
        for (index, layer) in settings.layers.enumerated() {
            do {
                rotations.append(try Rotation(layer, in: zone))
            } catch {
                throw .invalid("field", "Layer \(index + 1): \(error.detail)")
            }
        }
        return rotations
    }

    private init(_ layer: ScheduleSettings.Layer, in zone: HostTimeZone) throws(Problem) {
        guard (1...Self.userLimit).contains(layer.users.count) else {
            throw .invalid("field", "\"users\" needs from 1 to \(Self.userLimit) people.")
        }
        guard let start = Self.reading(layer.start) else {
            throw .invalid(
                "field", "\"start\" must be a local date and time with no offset, such as 2027-10-25T09:00.")
        }
        guard let length = TimeSpan.seconds(in: layer.every).map(Int64.init), Self.turnSeconds.contains(length) else {
            throw .invalid("field", "\"every\" must be a length from 1h to 366d, such as 12h, 1d or 7d.")
        }
        guard (1...Self.windowLimit).contains(layer.only?.count ?? 1) else {
            throw .invalid("field", "\"only\" needs from 1 to \(Self.windowLimit) entries. Leave it out for all hours.")
        }
        self.zone = zone
        self.start = start
        lengthSeconds = length
        if let only = layer.only { windows = try only.map(WeeklyWindow.init) } else { windows = nil }
    }

    /// The times within a period that the layer covers, whoever its people are.
    package func coverage(in period: Period) -> [Period] {
        var staffed = self
        staffed.people.users = [UserID(Scope.cluster)]
        return staffed.shifts(in: period).periods
    }

    /// The turns within a period, in the layer's hours.
    func shifts(in period: Period) -> [UserShift] {
        var shifts: [UserShift] = []
        var turn = turn(at: period.lowerBound) ?? 0
        var begin = handOff(turn)
        while begin < period.upperBound, !people.users.isEmpty {
            let end = max(begin, handOff(turn + 1))
            shifts.append(UserShift(people.users[index(ofTurn: turn)], begin..<end))
            turn += 1
            begin = end
        }
        shifts = shifts.within([period])
        guard let windows else { return shifts }
        return shifts.outside(windows.flatMap { $0.periods(near: period, in: zone) }.gaps(in: period))
    }

    /// Goes on from the layer that this one is an edit of, which is one with the same hand-offs and some of its people.
    ///
    /// Whoever has the turn keeps it. If they have been taken out, it goes to the next of the former order.
    package mutating func carryOn(from formers: [Rotation], at time: UnixMilliseconds) {
        func likeness(_ other: Rotation) -> (Int, Int) {
            let shared = Set(other.people.users).intersection(people.users).count
            return (other.people.users == people.users ? .max : shared, other.windows == windows ? 1 : 0)
        }
        let candidates = formers.filter { $0.start == start && $0.lengthSeconds == lengthSeconds }
        guard let former = candidates.max(by: { likeness($0) < likeness($1) }), !former.people.users.isEmpty else {
            return
        }
        guard former.people.users != people.users else {
            people = former.people
            return
        }
        guard let formerTurn = former.turn(at: time), let turn = turn(at: time) else { return }
        let users = people.users
        let coming = former.people.users.indices.map { former.people.users[former.index(ofTurn: formerTurn + $0)] }
            .filter(users.contains)
        // Somebody who is listed twice goes on at the place where the same person follows them.
        let places = users.indices.filter { users[$0] == coming.first }
        guard
            let place = places.first(where: { users[($0 + 1) % users.count] == coming.dropFirst().first })
                ?? places.first
        else { return }
        people.firstIndex = (place + users.count - turn % users.count) % users.count
    }

    private func index(ofTurn turn: Int) -> Int { (people.firstIndex + turn) % people.users.count }

    private func handOff(_ turn: Int) -> UnixMilliseconds {
        zone.instant(ofReading: start + Int64(turn) * lengthSeconds) * 1000
    }

    /// Nil before the first hand-off.
    private func turn(at time: UnixMilliseconds) -> Int? {
        guard handOff(0) <= time else { return nil }
        var turn = Int(max(0, (time / 1000 + zone.offset(at: time / 1000) - start) / lengthSeconds))
        while handOff(turn) > time { turn -= 1 }
        while handOff(turn + 1) <= time { turn += 1 }
        return turn
    }

    /// The time may lack its seconds, or be left out for midnight.
    private static func reading(_ typed: String) -> Int64? {
        let text = typed.withoutOuterSpaces
        guard let rest = [10: "T00:00:00Z", 16: ":00Z", 19: "Z"][text.utf8.count],
            let time = Timestamp(parsing: text + rest), time.milliseconds >= 0
        else { return nil }
        return time.milliseconds / 1000
    }
}
