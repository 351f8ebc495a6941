/// One row of the table from which flags, variables, YAML keys and the help text all derive.
struct Setting {
    enum Kind {
        case single
        /// Items are separated by commas. The flag may be repeated, and the YAML value may be a sequence.
        case list
        /// Never a flag, and never shown. The name with `-file` after it gives a file that holds the value.
        case secret
    }

    typealias Property<Value> = WritableKeyPath<ServerSettings, Value>

    /// The flag without its dashes.
    let name: String
    let placeholder: String
    let summary: String
    private(set) var kind = Kind.single
    /// Empty when there is nothing to show.
    private(set) var defaultText = ""
    /// The description of an error that this throws is shown to the operator.
    let apply: (inout ServerSettings, String) throws -> Void

    init(
        _ name: String, _ placeholder: String, _ summary: String,
        apply: @escaping (inout ServerSettings, String) throws -> Void
    ) {
        self.name = name
        self.placeholder = placeholder
        self.summary = summary
        self.apply = apply
    }

    init<Value>(
        _ name: String, _ placeholder: String, _ summary: String, _ property: Property<Value>,
        _ parse: @escaping (String) throws -> Value
    ) {
        self.init(name, placeholder, summary) { $0[keyPath: property] = try parse($1) }
        let text = String(describing: ServerSettings()[keyPath: property])
        defaultText = text == "nil" ? "" : text
    }

    init<Item>(
        list name: String, _ placeholder: String, _ summary: String, _ property: Property<[Item]>,
        _ parse: @escaping (String) throws -> Item
    ) {
        self.init(name, placeholder + ",...", summary) { settings, text in
            let items = text.split { $0 == "," || $0.isWhitespace }
            settings[keyPath: property] = try items.map { try parse(String($0)) }
        }
        kind = .list
    }

    init(
        secret name: String, _ summary: String, _ property: Property<String?>, minimumLength: Int = 1,
        check: @escaping (String) throws -> Void = { _ in }
    ) {
        self.init(name, "", summary) { settings, text in
            let secret = try Parse.secret(text, minimumLength: minimumLength)
            try check(secret)
            settings[keyPath: property] = secret
        }
        kind = .secret
    }

    /// What an operator may call this setting, spelled as a flag without its dashes.
    var names: [String] { kind == .secret ? [name, name + "-file"] : [name] }

    static func variable(for name: String) -> String {
        "TOCSIN_" + String(name.uppercased().map { $0 == "-" ? "_" : $0 })
    }
}
