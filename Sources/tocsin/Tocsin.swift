import CJemalloc
import FoundationEssentials
import Glibc
import TocsinEventLoop

/// One of the binary's subcommands.
protocol Command: SendableMetatype {
    static var name: String { get }
    /// One line for the list of commands.
    static var summary: String { get }
    static var help: String { get }

    /// Returns the exit status. What it throws is shown to the user.
    @CoreActor static func run(arguments: [String], environment: [String: String]) async throws -> Int32
}

/// A mistake in how a command was called, or something that keeps it from going on.
struct CommandError: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

@main
enum Tocsin {
    private static var commands: [any Command.Type] {
        [
            ServeCommand.self, UserCommand.self, TokenCommand.self, TopicsCommand.self, RunCommand.self,
            ClusterCommand.self,
            BackupCommand.self, RestoreCommand.self, DoctorCommand.self,
            DrillCommand.self, BenchCommand.self,
        ]
    }

    static func main() async {
        let arguments = CommandLine.arguments.dropFirst()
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
            exit(1)
        }
    }

    private static var usage: String {
        let lines = commands.map { "  \($0.name)\(String(repeating: " ", count: 10 - $0.name.count))\($0.summary)\n" }
        return "Usage: tocsin COMMAND [--help]\n\n" + lines.joined()
    }
}
