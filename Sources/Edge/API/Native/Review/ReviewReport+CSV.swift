import TocsinModel

extension ReviewReport {
    func csv(of table: ReportTable) -> CSV {
        switch table {
        case .topics:
            var csv = CSV(headings: ["topic", "topic_id"] + Figures.headings + ["complete"])
            for row in topics {
                csv.add([.text(row.name), .text(row.id)] + row.figures.cells + [.text(row.isComplete ? "yes" : "no")])
            }
            return csv
        case .days:
            var csv = CSV(headings: ["date"] + Figures.headings)
            for row in days { csv.add([.date(row.date)] + row.figures.cells) }
            return csv
        case .people:
            var csv = CSV(headings: [
                "person", "user_id", "pages", "night_pages", "nights", "incidents", "acknowledged",
            ])
            for row in people {
                let counts = [row.pages, row.nightPages, row.nights, row.incidents, row.acknowledged]
                csv.add([.text(row.name), .text(row.id)] + counts.map(CSV.Cell.count))
            }
            return csv
        case .keys:
            var csv = CSV(headings: ["key", "topic", "title", "incidents", "messages", "pages"])
            for row in keys {
                let texts = [row.key, row.topicName, row.title].map(CSV.Cell.text)
                csv.add(texts + [row.incidents, row.messages, row.pages].map(CSV.Cell.count))
            }
            return csv
        }
    }
}

extension ReviewReport.Figures {
    fileprivate static let headings =
        ["incidents", "acknowledged", "resolved", "unanswered", "pages", "night_pages"]
        + ["acknowledge", "resolve"].flatMap { verb in
            ["median", "mean", "p90", "longest"].map { "\(verb)_\($0)_seconds" }
        }

    fileprivate var cells: [CSV.Cell] {
        let counts = [incidents, acknowledged, resolved, unanswered, pages, nightPages].map(CSV.Cell.count)
        let seconds = [timeToAcknowledge, timeToResolve].flatMap { times -> [Int64?] in
            [times?.medianSeconds, times?.meanSeconds, times?.p90Seconds, times?.longestSeconds]
        }
        return counts + seconds.map(CSV.Cell.number)
    }
}
