/// The order of the alerts test's notices. First `openCount` groups fire. From then on, the oldest resolves and a new one
/// fires, in turn.
struct AlertSchedule {
    private static let usualOpenCount = 500
    /// At a low rate, groups resolve after twice this long, well before their pages would repeat.
    private static let openingSeconds = 10

    let openCount: Int

    init(_ plan: Plan) {
        // With too few, connections would stand idle while a resolution waits for its firing to be answered.
        let wanted = max(Self.usualOpenCount, 4 * plan.connections)
        let limits = [plan.rate.map { $0 * Self.openingSeconds }, plan.messages.map { $0 / 4 }].compactMap(\.self)
        openCount = max(1, limits.reduce(wanted, min))
    }

    func subject(ofNotice number: Int) -> AlertNotices.Subject {
        guard number >= openCount else { return AlertNotices.Subject(group: number, isFiring: true) }
        let (turn, step) = (number - openCount).quotientAndRemainder(dividingBy: 2)
        return AlertNotices.Subject(group: step == 0 ? turn : openCount + turn, isFiring: step == 1)
    }

    /// How many groups still fire after so many notices.
    func firingCount(afterNotices count: Int) -> Int {
        count <= openCount ? count : openCount - (count - openCount) % 2
    }
}
