extension History {
    /// A shift that changes hands, and the pages for whoever is on call.
    struct HandOff: Codable, Equatable, Sendable {
        struct Page: Codable, Equatable, Sendable {
            /// From its first attempt until it was taken.
            var span: Span
            /// When it reached the one who hands off, and when the one who takes over.
            var arrivals: [[Int]] = [[], []]
        }

        /// Both steps of the escalation name the schedule.
        static let secondStepDelay = 10_000
        /// The cluster's time is the median of several clocks, and the drill has its own.
        static let clockTolerance = 100
        /// It allows for a takeover.
        static let latenessLimit = 5_000

        var at: Int
        var pages: [Page] = []
        /// The pushes that told the one who takes over that their shift had begun.
        var notices: [Push] = []

        /// One sentence for each broken promise: each step pages whoever is on call then, on time, and nobody else.
        func faults(by end: Int) -> [String] {
            var faults = pages.enumerated().flatMap { self.faults(of: $1, named: "Page \($0 + 1)", by: end) }
            let noticeCount = Set(notices.map(\.message)).count
            if end < at + Self.latenessLimit {
                faults.append("The drill ended too soon after the hand-off.")
            } else if noticeCount != 1 {
                faults.append("The one who took over got \(noticeCount) notices of their shift.")
            } else if let time = notices.map(\.at).min(), !isOnTime(time, for: Span(start: at, end: at)) {
                faults.append("The notice of the shift came \(time - at) ms from its beginning.")
            }
            return faults
        }

        private func faults(of page: Page, named name: String, by end: Int) -> [String] {
            var faults: [String] = []
            var called: Set<Int> = []
            for (step, delay) in [0, Self.secondStepDelay].enumerated() {
                let due = Span(start: page.span.start + delay, end: page.span.end + delay)
                guard due.end + Self.latenessLimit <= end else {
                    return faults + ["The drill ended too soon to show step \(step + 1) of \(name.lowercased())."]
                }
                // A step that is due at the hand-off itself may rightly page either.
                let right = [0, 1].filter {
                    $0 == 0 ? due.start < at + Self.clockTolerance : due.end > at - Self.clockTolerance
                }
                if !right.contains(where: { page.arrivals[$0].contains { isOnTime($0, for: due) } }) {
                    faults.append("\(name) did not reach whoever was on call in time for step \(step + 1).")
                }
                called.formUnion(right)
            }
            let isStray = [0, 1].contains { !called.contains($0) && !page.arrivals[$0].isEmpty }
            if isStray || page.arrivals[1].contains(where: { $0 < at - Self.clockTolerance }) {
                faults.append("\(name) reached somebody who was not on call.")
            }
            return faults
        }

        private func isOnTime(_ time: Int, for due: Span) -> Bool {
            (due.start - Self.clockTolerance...due.end + Self.latenessLimit).contains(time)
        }
    }
}
