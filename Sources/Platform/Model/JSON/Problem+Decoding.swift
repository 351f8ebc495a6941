extension Problem {
    /// A sender chooses the keys of a dictionary, and so the length of a field's path.
    private static let pathScalarLimit = 200

    init(invalidJSON detail: String) {
        self.init(status: 400, code: "invalid_json", detail: detail)
    }

    /// Explains why well-formed JSON did not fit the type that was asked for.
    init(decodingFailure error: any Error) {
        switch error {
        case let problem as Problem:
            self = problem
        case DecodingError.keyNotFound(let key, let context):
            self.init(at: context.codingPath + [key], complaint: "is required.")
        case DecodingError.valueNotFound(let type, let context):
            self.init(at: context.codingPath, complaint: "must be \(Self.name(of: type)), not null.")
        case DecodingError.typeMismatch(let type, let context):
            self.init(at: context.codingPath, complaint: "must be \(Self.name(of: type)).")
        case DecodingError.dataCorrupted(let context):
            self.init(at: context.codingPath, complaint: "is invalid. \(context.debugDescription)")
        default:
            self.init(at: [], complaint: "does not have the expected shape.")
        }
    }

    init(at path: [any CodingKey], complaint: String) {
        guard !path.isEmpty else {
            self.init(invalidJSON: "The JSON document \(complaint)")
            return
        }
        let steps = path.map { key in key.intValue.map { "[\($0)]" } ?? ".\(key.stringValue)" }
        let scalars = steps.joined().unicodeScalars.drop { $0 == "." }.prefix(Self.pathScalarLimit)
        self.init(status: 400, code: "invalid_field", detail: "The field '\(String(scalars))' \(complaint)")
    }

    private static func name(of type: Any.Type) -> String {
        switch type {
        case is String.Type: "a string"
        case is Bool.Type: "true or false"
        case is any BinaryInteger.Type: "a whole number"
        case is any BinaryFloatingPoint.Type: "a number"
        case is any RangeReplaceableCollection.Type: "an array"
        default: "an object"
        }
    }
}
