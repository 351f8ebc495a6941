/// Why a value does not fit the type that was asked for.
///
/// Lenient types throw and drop many of these, so the path and the sentence are made only for one that is reported.
struct JSONFieldError: Error {
    enum Cause {
        /// The text completes the sentence "It must be …".
        case mustBe(String)
        case outOfRange
        /// The value is the object or the array that lacks it.
        case missing(any CodingKey)
    }

    let value: JSONValue
    let cause: Cause

    var problem: Problem {
        switch cause {
        case .mustBe(let expected):
            Problem(at: value.path, complaint: "must be \(expected)\(value.isNull ? ", not null" : "").")
        case .outOfRange: Problem(at: value.path, complaint: "is a number that is out of its field's range.")
        case .missing(let key): Problem(at: value.path + [key], complaint: "is required.")
        }
    }
}

/// One step of the way from a document's outermost value to another.
enum JSONPathStep: CodingKey {
    case element(Int)
    case name(String)
    /// A key of the document. It may be huge, so it is read only when it is shown.
    case key(JSONValue)

    init(stringValue: String) { self = .name(stringValue) }
    init(intValue: Int) { self = .element(intValue) }

    var stringValue: String {
        switch self {
        case .element(let ordinal): String(ordinal)
        case .name(let name): name
        case .key(let key): key.string ?? ""
        }
    }

    var intValue: Int? {
        guard case .element(let ordinal) = self else { return nil }
        return ordinal
    }
}

extension JSONValue {
    var path: [any CodingKey] {
        var steps: [JSONPathStep] = []
        var value = self
        while value.position > 0 {
            let parent = JSONValue(index: index, position: Int(value.entry.parent))
            let previous = JSONValue(index: index, position: value.position - 1)
            steps.append(parent.isArray ? .element(Int(value.entry.ordinal)) : .key(previous))
            value = parent
        }
        return steps.reversed()
    }
}
