import Testing
import TocsinEventLoop

@testable import tocsin

/// Parsing, help and completion, without a process.
@CoreActor
struct CommandLineTests {
    @Test func optionsAreReadInEveryFormAndPlace() throws {
        let call = try invocation(
            "publish", "-t", "a", "alerts", "--tags=x=1", "--tags", "y", "--markdown", "--", "--k")
        #expect(call.operands == ["alerts", "--k"])
        #expect(call.values == ["title": ["a"], "tags": ["x=1", "y"], "markdown": []])
        #expect(try invocation("topics", "--role", "manager", "share", "alerts", "ben").operands == ["alerts", "ben"])
    }

    @Test func anUnsetVariableInAScriptLosesNoAlert() throws {
        let call = try invocation("publish", "alerts", "", "--title", "down", "--key", "")
        #expect(call.operands == ["alerts", ""] && call.values == ["title": ["down"]])
    }

    @Test func aValueThatLooksLikeARequestForHelpIsAValue() throws {
        #expect(try invocation("publish", "alerts", "--title", "-h").values == ["title": ["-h"]])
        #expect(try invocation("run", "backup", "df", "-h").operands == ["backup", "df", "-h"])
        guard case .help = try command("publish").parse(["--wrong", "-h"], environment: [:]) else {
            Issue.record("help must come before a mistake")
            return
        }
    }

    @Test(arguments: [
        (["sync", "extra"], "say \"tocsin sync\""), (["topics", "share", "alerts"], "share TOPIC USER"),
        (["topics", "show", "alerts", "--yes"], "no option \"--yes\""), (["cluster"], "status, remove"),
        (["messages", "--limit"], "needs a value"), (["messages", "--limit="], "needs a value"),
        (["messages", "--unread=no"], "takes no value"), (["login", "--password=secret"], "other users could see"),
        (["completion", "ksh"], "It has: bash, zsh, fish."), (["completion", "bash", "--=x"], "no option"),
        (["bench", "fanout", "--htlm", "x"], "Did you mean --html?"), (["bench", "alert"], "Did you mean alerts?"),
    ])
    func aWrongCallIsNamed(words: [String], cause: String) throws {
        let command = try command(words[0])
        let error = try #require(throws: CommandError.self) {
            _ = try command.parse(Array(words.dropFirst()), environment: [:])
        }
        #expect(error.status == .usage && error.description.contains(cause) && !error.description.contains("secret"))
    }

    @Test func everyDeclarationIsUnambiguousAndItsHelpFitsATerminal() {
        #expect(Set(Tocsin.commands.map(\.name)).count == Tocsin.commands.count)
        for command in Tocsin.commands where command.ownSyntax == nil {
            for action in command.actions {
                let options = action.options + command.options
                let spellings = options.map(\.spelling) + options.compactMap(\.shortSpelling)
                #expect(Set(spellings).count == spellings.count, "\(command.usage(of: action))")
                #expect(action.operands.dropLast().allSatisfy { $0.count != .any })
                for option in options {
                    #expect(command.allOptions.first { $0.name == option.name }?.takesValue == option.takesValue)
                }
            }
            for line in command.help.split(separator: "\n") { #expect(line.count <= 120, "\(line)") }
        }
    }

    @Test func completionFollowsTheDeclaration() throws {
        let topics = try command("topics")
        #expect(topics.suggestions(after: ["--json", "show"], partial: "") == .topics)
        #expect(topics.suggestions(after: ["show", "alerts"], partial: "") == .nothing)
        #expect(topics.suggestions(after: ["create"], partial: "") == .nothing)
        #expect(topics.suggestions(after: ["delete"], partial: "--") == .words(["--yes", "--url", "--json", "--help"]))
        #expect(try command("publish").suggestions(after: ["--state"], partial: "") == .words(["firing", "resolved"]))
        #expect(try command("completion").suggestions(after: [], partial: "") == .words(["bash", "zsh", "fish"]))
    }

    @Test func addressesAreReadAsPeopleTypeThem() throws {
        #expect(
            try Invocation.nodes(in: "a:7700, HTTPS://b.example/tocsin/ [::1]:1,")
                == ["http://a:7700", "https://b.example/tocsin", "http://[::1]:1"])
        for list in [",", "ftp://a", "http://", "a:99999", "http://ana:secret@a", "a/?x=1"] {
            let error = try #require(throws: CommandError.self, "\(list)") { try Invocation.nodes(in: list) }
            #expect(error.status == .usage && !error.description.contains("secret"))
        }
    }

    private func command(_ name: String) throws -> Command { try #require(Tocsin.commands.first { $0.name == name }) }

    private func invocation(_ name: String, _ words: String...) throws -> Invocation {
        guard case .run(_, let call) = try command(name).parse(words, environment: [:]) else {
            throw CommandError("the words were taken for a request for help")
        }
        return call
    }
}
