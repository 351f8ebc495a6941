/// The horizontal axis of an SVG chart, and the bar plots that stand on it.
package struct TimeAxis {
    package struct Bar {
        let x: Int
        let width: Int
        let value: Int

        package init(x: Int, width: Int, value: Int) {
            self.x = x
            self.width = width
            self.value = value
        }
    }

    package static let width = 1_000
    /// The height of a plot with its heading.
    package static let plotPitch = plotHeight + 38
    private static let plotHeight = 80

    /// Where time begins. Labels stand to the left of it.
    package let left: Int
    private let right = width - 16
    private let duration: Int

    package init(milliseconds: Int, left: Int) {
        duration = milliseconds
        self.left = left
    }

    package func x(_ milliseconds: Int) -> Int {
        left + (right - left) * min(milliseconds, duration) / max(duration, 1)
    }

    /// Returns vertical lines from the top of the chart to `bottom`, with their times under them.
    package func grid(bottom: Int) -> [Markup] {
        let step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600].first { duration / ($0 * 1_000) <= 16 } ?? 7_200
        return stride(from: 0, through: duration / 1_000, by: step).map { second in
            let x = x(second * 1_000)
            return """
                <line class="grid" x1="\(x)" x2="\(x)" y1="0" y2="\(bottom + 4)"/>\
                <text x="\(x)" y="\(bottom + 19)" text-anchor="middle">\(second) s</text>
                """
        }
    }

    /// Returns bars that rise from the height `base`, scaled to the greatest of them. `label` writes a value out.
    package func plot(_ title: String, style: String, bars: [Bar], base: Int, label: (Int) -> String) -> Markup {
        let peak = max(bars.map(\.value).max() ?? 0, 1)
        let rectangles: [Markup] = bars.map { bar in
            let height = max(1, bar.value * Self.plotHeight / peak)
            return """
                <rect class="\(style)" x="\(bar.x)" y="\(base - height)" width="\(bar.width)" height="\(height)">\
                <title>\(label(bar.value))</title></rect>
                """
        }
        return """
            <text class="heading" x="\(left)" y="\(base - Self.plotHeight - 10)">\(title)</text>
            <text x="\(left - 8)" y="\(base - Self.plotHeight + 9)" text-anchor="end">\(label(peak))</text>
            <text x="\(left - 8)" y="\(base)" text-anchor="end">0</text>
            <line class="grid" x1="\(left)" x2="\(right)" y1="\(base)" y2="\(base)"/>
            \(rectangles)
            """
    }
}
