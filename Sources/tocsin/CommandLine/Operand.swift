/// An argument that is known by its position.
struct Operand {
    enum Count {
        case one
        case optional
        /// Any number, including none. Only the last operand may have it.
        case any
    }

    /// What the help calls it.
    let name: String
    let count: Count
    let suggestions: Suggestions
    let mayBeEmpty: Bool

    init(_ name: String, _ count: Count = .one, suggestions: Suggestions = .nothing, mayBeEmpty: Bool = false) {
        self.name = name
        self.count = count
        self.suggestions = suggestions
        self.mayBeEmpty = mayBeEmpty
    }

    static let topic = Operand("TOPIC", suggestions: .topics)
    static let optionalTopic = Operand("TOPIC", .optional, suggestions: .topics)

    var usage: String {
        switch count {
        case .one: name
        case .optional: "[\(name)]"
        case .any: "[\(name)…]"
        }
    }
}
