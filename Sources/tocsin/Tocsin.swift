import CJemalloc
import FoundationEssentials
import Glibc
import TocsinEventLoop
import TocsinModel

/// One of the binary's subcommands.
protocol Command: SendableMetatype {
    static var name: String { get }
    /// One line for the list of commands.
    static var summary: String { get }
    static var help: String { get }

    /// Returns the exit status. What it throws is shown to the user.
    @CoreActor static func run(arguments: [String], environment: [String: String]) async throws -> Int32
}

extension Command {
    /// The words that may follow its name, read from the usage lines of the help so that the two cannot differ.
    static var actionNames: [String] {
        let words = help.split(separator: "\n").prefix { $0.hasPrefix("Usage:") || $0.hasPrefix("       tocsin ") }
            .flatMap { line in
                line.split(separator: " ").drop { $0 != name }.dropFirst().prefix(1).flatMap {
                    $0.split { "[|]".contains($0) }
                }
            }
        return Set(words.filter { $0.allSatisfy(\.isLowercase) }.map(String.init)).sorted()
    }
}

@main
enum Tocsin {
    static var commands: [any Command.Type] {
        [
            LoginCommand.self, LogoutCommand.self, PublishCommand.self, SyncCommand.self, MessagesCommand.self,
            WatchCommand.self, TopicsCommand.self, AckCommand.self, ReadCommand.self, OutboxCommand.self,
            RunCommand.self, TokenCommand.self, CompletionCommand.self, ServeCommand.self, UserCommand.self,
            ClusterCommand.self, BackupCommand.self, RestoreCommand.self, DoctorCommand.self, DrillCommand.self,
            BenchCommand.self,
        ]
    }

    static func main() async {
        let arguments = CommandLine.arguments.dropFirst()
        if arguments == ["--version"] || arguments == ["version"] {
            return Terminal.output.write("tocsin \(Release.version)\n")
        }
        // What follows a job's check, or two dashes, is not for this program.
        let own = arguments.first == RunCommand.name ? arguments.prefix(2) : arguments.prefix { $0 != "--" }
        let wantsHelp = own.contains { $0 == "--help" || $0 == "-h" } || arguments.first == "help"
        guard let name = arguments.first(where: { !["help", "--help", "-h"].contains($0) }) else {
            (wantsHelp ? Terminal.output : Terminal.errors).write(usage)
            exit(wantsHelp ? 0 : 2)
        }
        guard let command = commands.first(where: { $0.name == name }) else {
            Terminal.errors.write("tocsin: there is no command \(String(reflecting: name)).\n\n\(usage)")
            exit(2)
        }
        guard !wantsHelp else { return Terminal.output.write(command.help + "\n") }
        do {
            exit(
                try await command.run(
                    arguments: Array(arguments.dropFirst()), environment: ProcessInfo.processInfo.environment))
        } catch {
            let lines = "tocsin: \(error)".split(separator: "\n").map { String($0).printable + "\n" }
            Terminal.errors.write(lines.joined())
            exit(ExitStatus(of: error).rawValue)
        }
    }

    private static var usage: String {
        let lines = commands.map { "  \($0.name)\(String(repeating: " ", count: 12 - $0.name.count))\($0.summary)\n" }
        return "Usage: tocsin COMMAND [--help]\n       tocsin --version\n\n" + lines.joined()
    }
}
