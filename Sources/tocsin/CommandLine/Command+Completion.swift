extension Command {
    /// What may stand where `partial` is being typed. `words` are those between the command's name and there.
    func suggestions(after words: [String], partial: String) -> Suggestions {
        let isOption = partial.hasPrefix("-")
        if let ownSyntax { return isOption ? .words(ownSyntax.flags() + ["--help"]) : .nothing }
        let arguments = Arguments(words, options: allOptions)
        if let option = arguments.optionAwaitingValue { return option.suggestions }
        let choice = try? chooseAction(arguments.operands)
        if isOption {
            let available = choice.map { $0.action.options + options } ?? allOptions
            return .words(available.map(\.spelling) + ["--help"])
        }
        if arguments.operands.isEmpty, !actionNames.isEmpty { return .words(actionNames) }
        guard let choice else { return .nothing }
        return choice.action.operand(at: choice.operands.count)?.suggestions ?? .nothing
    }
}
