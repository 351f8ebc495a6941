import TocsinEventLoop
import TocsinKit

@CoreActor
enum CompletionCommand {
    static let command: Command = Command(
        "completion", "Print the script with which a shell completes commands, options and topics",
        actions: [
            Action("bash") { _ in Terminal.output.write(bash + "\n") },
            Action("zsh") { _ in Terminal.output.write(zsh + "\n") },
            Action("fish") { _ in Terminal.output.write(fish + "\n") },
            Action("words", [Operand("WORD", .any, mayBeEmpty: true)], isHidden: true, run: printCandidates),
        ],
        actionNoun: "shells",
        details: """
              eval "$(tocsin completion bash)"    # in ~/.bashrc
              eval "$(tocsin completion zsh)"     # in ~/.zshrc, after compinit
              tocsin completion fish | source     # in ~/.config/fish/config.fish

            Topics come from the local copy, without the network.
            """)

    // Each script asks `tocsin completion words -- WORD…`, and treats the lines that it gets as text alone.

    private static let bash = #"""
        _tocsin() {
            local candidate typed=${COMP_WORDS[COMP_CWORD]}
            COMPREPLY=()
            while IFS= read -r candidate; do
                printf -v candidate %q "$candidate"
                [[ $candidate == "$typed"* ]] && COMPREPLY+=("$candidate")
            done < <("${COMP_WORDS[0]}" completion words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
        }
        complete -o default -F _tocsin tocsin
        """#

    private static let zsh = #"""
        _tocsin() {
            local -a candidates
            candidates=(${(f)"$(${words[1]} completion words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
            compadd -a candidates || _files
        }
        compdef _tocsin tocsin
        """#

    private static let fish = #"""
        function __tocsin_words
            set -l typed (commandline -opc)
            set -l current (commandline -ct)
            tocsin completion words -- $typed[2..-1] "$current" 2>/dev/null
        end
        complete -c tocsin -f -a '(__tocsin_words)'
        """#

    private static func printCandidates(_ call: Invocation) async {
        let words = await candidates(for: call)
        Terminal.output.write(words.filter { $0 == $0.printable }.map { $0 + "\n" }.joined())
    }

    /// The operands are the words after `tocsin`, and the last is the one that is being typed.
    private static func candidates(for call: Invocation) async -> [String] {
        var words = call.operands
        guard let partial = words.popLast(), let name = words.first else { return Tocsin.commands.map(\.name) }
        guard let command = Tocsin.commands.first(where: { $0.name == name }) else { return [] }
        switch command.suggestions(after: Array(words.dropFirst()), partial: partial) {
        case .nothing: return []
        case .words(let words): return words.sorted()
        case .topics:
            let offline = Invocation(values: [Option.offline.name: []], environment: call.environment)
            return (try? await LocalClient(offline).client.fetch(.topics).map(\.name).sorted()) ?? []
        }
    }
}
