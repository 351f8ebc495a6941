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
        case let error as JSONFieldError:
            self = error.problem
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
}
