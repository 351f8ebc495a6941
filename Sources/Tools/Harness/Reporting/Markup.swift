/// HTML or SVG. Literal parts are taken as they are, and interpolated text is always escaped.
package struct Markup: ExpressibleByStringInterpolation {
    package struct StringInterpolation: StringInterpolationProtocol {
        fileprivate var text = ""

        package init(literalCapacity: Int, interpolationCount: Int) {}

        package mutating func appendLiteral(_ literal: String) { text += literal }
        package mutating func appendInterpolation(_ number: Int) { text += String(number) }
        package mutating func appendInterpolation(_ markup: Markup) { text += markup.text }
        package mutating func appendInterpolation(_ parts: [Markup]) {
            text += parts.map(\.text).joined(separator: "\n")
        }

        package mutating func appendInterpolation(_ raw: String) {
            for scalar in raw.unicodeScalars {
                if "<>&\"'".unicodeScalars.contains(scalar) {
                    text += "&#\(scalar.value);"
                } else {
                    text.unicodeScalars.append(scalar)
                }
            }
        }
    }

    package let text: String

    package init(stringLiteral: String) { text = stringLiteral }
    package init(stringInterpolation: StringInterpolation) { text = stringInterpolation.text }
}
