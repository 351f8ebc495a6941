import CYAML

/// The top level of a YAML file. Scalars stay text, so `no` and `010` mean what they say.
struct YAMLMapping {
    enum Value {
        case null
        case scalar(String)
        case list([String])
        /// Anything deeper than a list of scalars.
        case nested
    }

    private(set) var pairs: [(key: String, value: Value, line: Int)] = []

    /// Errors name the line, but quote nothing from the file.
    init(parsing bytes: [UInt8], fileName: String) throws(SettingsError) {
        let parser = YAMLParser(bytes, fileName: fileName)
        while let document = try parser.nextDocument() {
            defer { withExtendedLifetime(document) {} }
            let root = document.node(1)
            if case .null = document.value(of: root) { continue }
            let complaint = "expected settings written as 'name: value', with a space after the colon"
            guard root.type == YAML_MAPPING_NODE else { throw parser.error(line: root.line, complaint) }
            for pointer in root.data.mapping.pairs.start..<root.data.mapping.pairs.top {
                let key = document.node(pointer.pointee.key)
                guard let name = key.text else { throw parser.error(line: key.line, complaint) }
                pairs.append((name, document.value(of: document.node(pointer.pointee.value)), key.line))
            }
        }
    }
}

private final class YAMLParser {
    // libyaml keeps pointers to the parser and to its input, so neither may move.
    private let handle = UnsafeMutablePointer<yaml_parser_t>.allocate(capacity: 1)
    private let input: UnsafeMutablePointer<UInt8>
    private let fileName: String
    /// Text from a web page often has a no-break space, and libyaml then complains of the next line.
    private let lineWithNoBreakSpace: Int?

    init(_ bytes: [UInt8], fileName: String) {
        self.fileName = fileName
        let lines = bytes.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
        lineWithNoBreakSpace = lines.firstIndex { $0.contains("\u{A0}".utf8) }.map { $0 + 1 }
        input = .allocate(capacity: bytes.count + 1)
        input.initialize(from: bytes, count: bytes.count)
        let status = yaml_parser_initialize(handle)
        precondition(status == 1, "libyaml could not allocate a parser")
        yaml_parser_set_input_string(handle, input, bytes.count)
    }

    deinit {
        yaml_parser_delete(handle)
        handle.deallocate()
        input.deallocate()
    }

    func nextDocument() throws(SettingsError) -> YAMLDocument? {
        var loaded = yaml_document_t()
        guard yaml_parser_load(handle, &loaded) == 1 else { throw syntaxError() }
        let document = YAMLDocument(owning: loaded)
        return document.isEmpty ? nil : document
    }

    func error(line: Int, _ complaint: String) -> SettingsError {
        guard let culprit = lineWithNoBreakSpace, (line - 1...line).contains(culprit) else {
            return SettingsError("\(fileName), line \(line): \(complaint)")
        }
        return SettingsError("\(fileName), line \(culprit): \(complaint). It has a no-break space; type a plain one")
    }

    private func syntaxError() -> SettingsError {
        let parser = handle.pointee
        var complaint = "invalid YAML: " + (parser.problem.map { String(cString: $0) } ?? "unknown cause")
        if parser.error == YAML_READER_ERROR {
            // Faults of encoding are found before lines are counted.
            let before = UnsafeBufferPointer(start: input, count: parser.problem_offset)
            return error(line: before.count { $0 == UInt8(ascii: "\n") } + 1, complaint)
        }
        if let context = parser.context {
            complaint += " (\(String(cString: context)) from line \(parser.context_mark.line + 1))"
        }
        return error(line: parser.problem_mark.line + 1, complaint)
    }
}

private final class YAMLDocument {
    private var document: yaml_document_t

    init(owning document: yaml_document_t) {
        self.document = document
    }

    deinit {
        yaml_document_delete(&document)
    }

    /// libyaml marks the end of the input with a document that has no nodes.
    var isEmpty: Bool { document.nodes.start == document.nodes.top }

    /// The root is node 1. A node's pointers are valid for as long as this document lives.
    func node(_ index: Int32) -> yaml_node_t {
        yaml_document_get_node(&document, index).pointee
    }

    func value(of parent: yaml_node_t) -> YAMLMapping.Value {
        if let text = parent.text {
            let isPlain = parent.data.scalar.style == YAML_PLAIN_SCALAR_STYLE
            return text.isEmpty || (isPlain && ["~", "null"].contains(text.lowercased())) ? .null : .scalar(text)
        }
        guard parent.type == YAML_SEQUENCE_NODE else { return .nested }
        let items = parent.data.sequence.items.start..<parent.data.sequence.items.top
        let texts = items.compactMap { node($0.pointee).text }
        return texts.count == items.count ? .list(texts) : .nested
    }
}

extension yaml_node_t {
    fileprivate var line: Int { start_mark.line + 1 }

    /// Nil unless this is a scalar.
    fileprivate var text: String? {
        guard type == YAML_SCALAR_NODE else { return nil }
        return String(decoding: UnsafeBufferPointer(start: data.scalar.value, count: data.scalar.length), as: UTF8.self)
    }
}
