import TocsinModel
import TocsinTopics

/// What a subscriber wants of a message. Texts are compared as JSON, which is always written in the same way.
struct NtfyFilter: Hashable {
    let id: String?
    private let title: EncodedMessage.Value?
    private let text: EncodedMessage.Value?
    /// Any of them.
    private var priorities: Set<Int> = []
    /// All of them.
    private let tags: Set<EncodedMessage.Value>

    init(_ parameters: NtfyParameters) throws(Problem) {
        id = parameters[.id]
        title = parameters[.title].map(Self.encoded)
        text = parameters[.message].map(Self.encoded)
        tags = Set(parameters.list(.tags).map(Self.encoded))
        for name in parameters.list(.priority) {
            guard let priority = Priority.parse(name) else {
                throw .invalid("priority", "A priority must be from 1 to 5, or min, low, default, high or urgent.")
            }
            priorities.insert(priority)
        }
    }

    /// A repeat has an id and a priority of its own.
    func admits(_ message: EncodedMessage, as eventID: String, priority: Int) -> Bool {
        (id == nil || id == eventID) && (title == nil || title == message.ntfyTitle)
            && (text == nil || text == message.ntfyText)
            && (priorities.isEmpty || priorities.contains(priority))
            && (tags.isEmpty || tags.isSubset(of: message.tags?.elements.map(\.raw) ?? []))
    }

    private static func encoded(_ text: String) -> EncodedMessage.Value {
        var writer = JSONWriter()
        writer.string(text)
        return writer.bytes[...]
    }
}
