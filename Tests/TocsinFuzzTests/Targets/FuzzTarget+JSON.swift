import TocsinModel

@testable import TocsinAPI

extension FuzzTarget {
    static let json = FuzzTarget(
        name: "json",
        texts: [
            #"{"Title":"a\u00e9\n🔔\ud83d\udd14","type":-12.0e1,"tags":["x",1,true,null],"attachment":{"url":"u"},}"#,
            #"{"groupKey":"g","alerts":[{"labels":{"a":1.5,"\u0061":"b"},"values":{"B":9.007199254740993e15}}]}"#,
            #"{"id":"m","createdAt":"2027-01-15T08:00:00.000Z","body":"b","tags":[],"actions":[{"label":"l"}]}"#,
        ]
    ) { input in
        guard let document = try? JSON.parse(input) else { return false }
        try requireConsistency(of: document)
        _ = try? document.decode([String: [JSONScalar]].self, keys: .anyCase)
        _ = try? MessageDraft(json: input)
        _ = try? HookRoutes.payload(in: input)?.notice(priority: 5)
        _ = EncodedMessage(input).map { NtfyEvent($0, topic: "t").json() }
        return true
    }

    private static func requireConsistency(of value: JSONValue) throws {
        try require(try JSON.parse(Array(value.raw)).raw == value.raw, "a value's bytes are a document")
        if let text = value.string {
            for escaping in [JSONWriter.Escaping.standard, .canonical, .terminal] {
                var writer = JSONWriter(escaping: escaping)
                writer.string(text)
                try require(try JSON.parse(writer.bytes).string == text, "text is read as it was written")
                try require(writer.bytes.allSatisfy { $0 >= 0x20 }, "no control character is written")
            }
        }
        if let whole = value.integer(Int64.self) {
            try require(try value.decode(Double.self) == Double(whole), "a whole number has one value")
        }
        for element in value.elements { try requireConsistency(of: element) }
        for field in value.fields {
            try require(field.key.string.flatMap { value[$0] } != nil, "each key can be looked up")
            try requireConsistency(of: field.value)
        }
    }
}
