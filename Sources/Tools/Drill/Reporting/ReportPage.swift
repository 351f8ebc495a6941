/// Reports as one HTML page, which loads nothing and runs no script.
package enum ReportPage {
    package static func html(of reports: [Report]) -> String {
        let brokenCount = reports.count { !$0.verdict.isKept }
        let outcome =
            brokenCount == 0 ? "Every promise was kept." : "\(brokenCount) of \(reports.count) broke a promise."
        let page: Markup = """
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <title>Tocsin drills</title>
            <style>\(style)</style>
            <h1>Tocsin drills</h1>
            <p class="lead">\(outcome)</p>
            \(reports.count > 1 ? [overview(of: reports)] : [])
            \(reports.enumerated().map { section(of: $1, number: $0) })
            </html>

            """
        return page.text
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

    private static let style: Markup = """
        :root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1c2330; --soft: #626c7d;
          --line: #e2e5eb; --good: #17794a; --up: #c4e8d2; --bad: #c8362f; --plan: #9a6500; --blue: #3569d4;
          --violet: #8257d0 }
        @media (prefers-color-scheme: dark) { :root { --page: #12151b; --card: #1b2029; --ink: #e6e9ef;
          --soft: #98a2b3; --line: #2c3441; --up: #22503a; --bad: #e5554d; --blue: #5585e6; --violet: #9a76dd } }
        body { max-width: 1080px; margin: 0 auto; padding: 32px 20px; background: var(--page); color: var(--ink);
          font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums }
        h1, h2 { margin: 0 }
        a { color: var(--blue); text-decoration: none }
        section { margin: 20px 0; padding: 24px; overflow-x: auto; background: var(--card);
          border: 1px solid var(--line); border-radius: 12px }
        .lead { margin: 2px 0 16px; color: var(--soft) }
        .bad { color: var(--bad) }
        b { padding: 2px 10px; border-radius: 12px; color: #fff; font-size: 12px; vertical-align: middle }
        .kept { background: var(--good) }
        .broken { background: var(--bad) }
        table { width: 100%; border-collapse: collapse; white-space: nowrap }
        th, td { padding: 6px 8px; text-align: right }
        td { border-top: 1px solid var(--line) }
        th:first-child, td:first-child { text-align: left }
        th, dt { color: var(--soft); font-size: 12px; font-weight: 500 }
        dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(110px, 1fr)); gap: 8px; margin: 0 0 24px }
        dl div { padding: 8px 12px; border-radius: 8px; background: var(--page) }
        dd { margin: 0; font-size: 21px; font-weight: 600 }
        ol { margin: 16px 0 0; padding: 0; columns: 320px; list-style: none; font-size: 13px }
        li { display: flex; break-inside: avoid }
        li span { flex: 0 0 52px; margin-right: 12px; color: var(--soft); text-align: right }
        svg { min-width: 720px; font-size: 12px }
        svg text { fill: var(--soft) }
        svg g text { fill: #fff }
        svg .heading { fill: var(--ink); font-weight: 600 }
        .grid { stroke: var(--line) }
        .up { fill: var(--up) }
        .fault { fill: var(--bad) }
        .planned { fill: var(--plan) }
        .settling, .publish { fill: var(--blue) }
        .push { fill: var(--violet) }
        """
}
