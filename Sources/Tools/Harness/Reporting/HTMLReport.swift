/// The frame and the style sheet that the reports of drills and of load tests share.
package enum HTMLReport {
    /// Returns a whole page, which loads nothing and runs no script.
    package static func page(title: String, lead: String, sections: [Markup]) -> String {
        let page: Markup = """
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <title>\(title)</title>
            <style>\(style)</style>
            <h1>\(title)</h1>
            <p class="lead">\(lead)</p>
            \(sections)
            </html>

            """
        return page.text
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
        .settling, .publish, .throughput { fill: var(--blue) }
        .push, .latency { fill: var(--violet) }
        """
}
