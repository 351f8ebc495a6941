extension DecodingError {
    /// `expected` completes the sentence "It must be …". The value itself is left out: it may be huge or secret.
    init(at path: [any CodingKey], expected: String) {
        self = .dataCorrupted(Context(codingPath: path, debugDescription: "It must be \(expected)."))
    }
}

extension RawRepresentable<String> where Self: CaseIterable {
    /// Unlike the synthesized decoding, this fails with a list of what is allowed.
    static func decodeCase(from decoder: any Decoder) throws -> Self {
        guard let value = (try? String(from: decoder)).flatMap(Self.init(rawValue:)) else {
            let names = allCases.map(\.rawValue).joined(separator: ", ")
            throw DecodingError(at: decoder.codingPath, expected: "one of \(names)")
        }
        return value
    }
}
