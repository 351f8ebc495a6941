/// What the incidents of one period came to, as things stood at its end.
package struct ReviewReport: Codable, Equatable, Sendable {
    /// A summary of some lengths of time. The percentiles are by nearest rank.
    package struct Times: Codable, Equatable, Sendable {
        package let medianSeconds: Int64
        package let meanSeconds: Int64
        package let p90Seconds: Int64
        package let longestSeconds: Int64

        /// Nil if there are none.
        package init?(seconds: [Int64]) {
            let sorted = seconds.sorted()
            guard let longest = sorted.last else { return nil }
            medianSeconds = sorted[(sorted.count - 1) / 2]
            meanSeconds = sorted.reduce(0, +) / Int64(sorted.count)
            p90Seconds = sorted[(sorted.count * 9 - 1) / 10]
            longestSeconds = longest
        }
    }

    /// The figures of the whole period, of one topic or of one day.
    package struct Figures: Codable, Equatable, Sendable {
        /// Those that were opened. The next three count among these.
        package var incidents = 0
        package var acknowledged = 0
        package var resolved = 0
        /// Those whose paging time ran out.
        package var unanswered = 0
        /// One for each person whom a page called on, whenever its incident was opened.
        package var pages = 0
        package var nightPages = 0
        package var timeToAcknowledge: Times?
        package var timeToResolve: Times?

        package init() {}
    }

    package struct TopicRow: Codable, Equatable, Sendable {
        package var id: String
        package var name: String
        package var figures = Figures()
        /// Set if the topic's retention does not reach back to the period's start.
        package var keptSince: Timestamp?
        /// Set if the topic had more events than one report reads. Later ones are not counted.
        package var readUntil: Timestamp?

        package var isComplete: Bool { keptSince == nil && readUntil == nil }

        package init(id: String, name: String) {
            self.id = id
            self.name = name
        }
    }

    package struct DayRow: Codable, Equatable, Sendable {
        /// In the report's time zone, as `2027-10-25`.
        package var date: String
        package var figures: Figures

        package init(date: String, figures: Figures) {
            self.date = date
            self.figures = figures
        }
    }

    package struct PersonRow: Codable, Equatable, Sendable {
        package var id: String
        package var name: String
        package var pages = 0
        package var nightPages = 0
        /// In how many nights they were paged.
        package var nights = 0
        /// For how many incidents they were paged.
        package var incidents = 0
        /// How many of the period's incidents they were the first to answer.
        package var acknowledged = 0

        package init(id: String, name: String) {
            self.id = id
            self.name = name
        }
    }

    package struct KeyRow: Codable, Equatable, Sendable {
        package var topicId: String
        package var topicName: String
        package var key: String
        /// The start of its latest incident's title.
        package var title = ""
        package var incidents = 0
        package var messages = 0
        package var pages = 0

        package init(topicId: String, topicName: String, key: String) {
            self.topicId = topicId
            self.topicName = topicName
            self.key = key
        }
    }

    package var start: Timestamp
    package var end: Timestamp
    package var timeZone: String
    /// The hours that count as night, as `22:00-07:00`.
    package var night: String
    /// False if some topic has `keptSince` or `readUntil`.
    package var complete = true
    package var totals = Figures()
    /// Pages to subscribers past the first ten of one page, whose names are not kept. They are in the totals.
    package var unnamedPages = 0
    /// Most incidents first. A topic with nothing to report is left out.
    package var topics: [TopicRow] = []
    /// Every day of the period, in order.
    package var days: [DayRow] = []
    /// Most pages first.
    package var people: [PersonRow] = []
    /// The noisiest, by their incidents and then their messages.
    package var keys: [KeyRow] = []

    package init(start: Timestamp, end: Timestamp, timeZone: String, night: String) {
        self.start = start
        self.end = end
        self.timeZone = timeZone
        self.night = night
    }
}

/// The tables of a report, of which a CSV file holds one.
package enum ReportTable: String, CaseIterable, Sendable {
    case topics, people, keys, days
}
