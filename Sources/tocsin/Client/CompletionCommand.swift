import TocsinEventLoop
import TocsinKit

enum CompletionCommand: Command {
    static let name = "completion"
    static let summary = "Print the script with which a shell completes commands, options and topics"
    static let help = """
        Usage: tocsin completion bash|zsh|fish

          eval "$(tocsin completion bash)"    # in ~/.bashrc
          eval "$(tocsin completion zsh)"     # in ~/.zshrc, after compinit
          tocsin completion fish | source     # in ~/.config/fish/config.fish

        Topics come from the local copy, without the network.
        """

    /// Each asks `tocsin completion words -- WORD…`, and treats the lines that it gets as text alone.
    private static let scripts = [
        "bash": #"""
        _tocsin() {
            local candidate typed=${COMP_WORDS[COMP_CWORD]}
            COMPREPLY=()
            while IFS= read -r candidate; do
                printf -v candidate %q "$candidate"
                [[ $candidate == "$typed"* ]] && COMPREPLY+=("$candidate")
            done < <("${COMP_WORDS[0]}" completion words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
        }
        complete -o default -F _tocsin tocsin
        """#,
        "zsh": #"""
        _tocsin() {
            local -a candidates
            candidates=(${(f)"$(${words[1]} completion words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
            compadd -a candidates || _files
        }
        compdef _tocsin tocsin
        """#,
        "fish": #"""
        function __tocsin_words
            set -l typed (commandline -opc)
            set -l current (commandline -ct)
            tocsin completion words -- $typed[2..-1] "$current" 2>/dev/null
        end
        complete -c tocsin -f -a '(__tocsin_words)'
        """#,
    ]

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        if arguments.starts(with: ["words", "--"]) {
            let words = await candidates(after: arguments.dropFirst(2), environment: environment)
            Terminal.output.write(words.filter { $0 == $0.printable }.map { $0 + "\n" }.joined())
            return 0
        }
        guard arguments.count == 1, let script = scripts[arguments[0]] else {
            throw CommandError.usage("say \"tocsin completion bash\", or zsh or fish.")
        }
        Terminal.output.write(script + "\n")
        return 0
    }

    /// The last word is the one that is being typed. What a command takes is read from its help.
    @CoreActor
    private static func candidates(after words: ArraySlice<String>, environment: [String: String]) async -> [String] {
        guard words.count > 1 else { return Tocsin.commands.map { $0.name } }
        guard let command = Tocsin.commands.first(where: { $0.name == words.first }) else { return [] }
        if words.last?.hasPrefix("-") == true {
            let tokens = command.help.split { !$0.isLetter && !$0.isNumber && $0 != "-" }
            return Set(tokens.filter { $0.hasPrefix("--") && $0.count > 2 }.map(String.init) + ["--help"]).sorted()
        }
        let before = "tocsin " + words.dropLast().joined(separator: " ")
        guard command.help.contains(before + " TOPIC") || command.help.contains(before + " [TOPIC]") else {
            return words.count == 2 ? command.actionNames : []
        }
        let call = try? Invocation(
            ["--offline"], environment: environment, usage: "", counts: 0...0, flags: ["offline"])
        return (try? await call.map { try LocalClient($0) }?.client.fetch(.topics).map(\.name).sorted()) ?? []
    }
}
