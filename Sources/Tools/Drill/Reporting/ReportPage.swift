import TocsinHarness

/// The reports of drills as one HTML page.
package enum ReportPage {
    package static func html(of reports: [Report]) -> String {
        let brokenCount = reports.count { !$0.verdict.isKept }
        let outcome =
            brokenCount == 0 ? "Every promise was kept." : "\(brokenCount) of \(reports.count) broke a promise."
        let sections = reports.enumerated().map { section(of: $1, number: $0) }
        return HTMLReport.page(
            title: "Tocsin drills", lead: outcome,
            sections: (reports.count > 1 ? [overview(of: reports)] : []) + sections)
    }

    private static func overview(of reports: [Report]) -> Markup {
        let headings: [Markup] = reports[0].figures.map { "<th>\($0.name)</th>" }
        let rows: [Markup] = reports.enumerated().map { number, report in
            let cells: [Markup] = report.figures.map { "<td class=\"\($0.isBroken ? "bad" : "")\">\($0.text)</td>" }
            return """
                <tr><td><a href="#drill\(number)">\(report.history.scenario)</a></td>\(cells)\
                <td>\(badge(of: report))</td></tr>
                """
        }
        return "<section><table><tr><th>Scenario</th>\(headings)<th>Promises</th></tr>\(rows)</table></section>"
    }

    private static func section(of report: Report, number: Int) -> Markup {
        let history = report.history
        let figures: [Markup] = report.figures.map {
            "<div><dt>\($0.name)</dt><dd class=\"\($0.isBroken ? "bad" : "")\">\($0.text)</dd></div>"
        }
        let breaches: [Markup] = report.verdict.broken.map { "<p class=\"bad\">\($0)</p>" }
        let remarks = report.notes + (report.logFolder.map { ["The logs are in \($0)."] } ?? [])
        let notes: [Markup] = remarks.map { "<p>\($0)</p>" }
        let events: [Markup] = history.events.map { "<li><span>\(Figure.seconds($0.at))</span>\($0.text)</li>" }
        let resumptions = history.readers.reduce(0) { $0 + $1.resumptions }
        let resets = history.readers.reduce(0) { $0 + $1.resets }
        return """
            <section id="drill\(number)">
            <h2>\(history.scenario) \(badge(of: report))</h2>
            <p class="lead">\(history.summary) · seed \(String(history.seed)) · \
            streams resumed \(resumptions) times, with \(resets) resets</p>
            <dl>\(figures)</dl>
            \(breaches)\(notes)
            \(TimelineChart(history).markup)
            <ol>\(events)</ol>
            </section>
            """
    }

    private static func badge(of report: Report) -> Markup {
        report.verdict.isKept ? "<b class=\"kept\">kept</b>" : "<b class=\"broken\">broken</b>"
    }
}
