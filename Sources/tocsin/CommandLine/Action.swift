import TocsinEventLoop

/// One thing that a command does, such as the `add` of `tocsin user add`.
@CoreActor
struct Action {
    /// Success is to return. An error is shown to the user, and decides the exit status.
    typealias Body = @CoreActor (Invocation) async throws -> Void

    /// The word that chooses it. The only action of a command such as `tocsin sync` has none. Among others, an
    /// action without a name takes the words that choose none of them.
    let name: String?
    let operands: [Operand]
    /// The options that it has besides those of its command.
    let options: [Option]
    /// A hidden action is for scripts of our own, and is left out of the help and of completion.
    let isHidden: Bool
    let run: Body

    init(
        _ name: String?, _ operands: [Operand] = [], options: [Option] = [], isHidden: Bool = false, run: @escaping Body
    ) {
        self.name = name
        self.operands = operands
        self.options = options
        self.isHidden = isHidden
        self.run = run
    }

    func operand(at position: Int) -> Operand? {
        if position < operands.count { return operands[position] }
        return operands.last?.count == .any ? operands.last : nil
    }

    func accepts(_ words: [String]) -> Bool {
        guard words.count >= operands.count(where: { $0.count == .one }) else { return false }
        return words.enumerated().allSatisfy { position, word in
            guard let operand = operand(at: position) else { return false }
            return operand.mayBeEmpty || !word.isEmpty
        }
    }
}
