/// One number of a report, as people read it. A dash stands for one that does not apply.
package struct Figure: Sendable {
    package let name: String
    package let text: String
    let isBroken: Bool

    init(_ name: String, count: Int?, mustBeZero: Bool = false) {
        self.name = name
        text = count?.description ?? "-"
        isBroken = mustBeZero && count ?? 0 > 0
    }

    init(_ name: String, milliseconds: Int?) {
        self.name = name
        text = milliseconds.map(Self.time) ?? "-"
        isBroken = false
    }

    static func time(_ milliseconds: Int) -> String {
        milliseconds < 1_000 ? "\(milliseconds) ms" : seconds(milliseconds)
    }

    static func seconds(_ milliseconds: Int) -> String {
        let tenths = (milliseconds + 50) / 100
        return "\(tenths / 10).\(tenths % 10) s"
    }

    /// Writes a time in the largest unit of which it has two or more.
    static func rough(_ milliseconds: Int) -> String {
        let units = [("days", 86_400_000), ("hours", 3_600_000), ("minutes", 60_000)]
        return units.first { milliseconds >= 2 * $0.1 }.map { "\(milliseconds / $1) \($0)" } ?? time(milliseconds)
    }
}
