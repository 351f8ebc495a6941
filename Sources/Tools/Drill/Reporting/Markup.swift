/// HTML or SVG. Literal parts are taken as they are, and interpolated text is always escaped.
struct Markup: ExpressibleByStringInterpolation {
    struct StringInterpolation: StringInterpolationProtocol {
        fileprivate var text = ""

        init(literalCapacity: Int, interpolationCount: Int) {}

        mutating func appendLiteral(_ literal: String) { text += literal }
        mutating func appendInterpolation(_ number: Int) { text += String(number) }
        mutating func appendInterpolation(_ markup: Markup) { text += markup.text }
        mutating func appendInterpolation(_ parts: [Markup]) { text += parts.map(\.text).joined(separator: "\n") }

        mutating func appendInterpolation(_ raw: String) {
            for scalar in raw.unicodeScalars {
                if "<>&\"'".unicodeScalars.contains(scalar) {
                    text += "&#\(scalar.value);"
                } else {
                    text.unicodeScalars.append(scalar)
                }
            }
        }
    }

    let text: String

    init(stringLiteral: String) { text = stringLiteral }
    init(stringInterpolation: StringInterpolation) { text = stringInterpolation.text }
}
