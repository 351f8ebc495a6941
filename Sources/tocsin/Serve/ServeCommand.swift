import Glibc
import TocsinEventLoop
import TocsinLog
import TocsinSettings

@CoreActor
enum ServeCommand {
    /// Its flags are rows of the table of settings, which also gives the variables and the keys of the YAML file.
    static let command = Command(
        "serve", "Run a node",
        ownSyntax: Command.OwnSyntax(help: { ServerSettings.help }, flags: { ServerSettings.flags }),
        run: run)

    private static func run(_ call: Invocation) async throws {
        if call.operands.contains(where: Arguments.helpWords.contains) {
            return Terminal.output.write(ServerSettings.help + "\n")
        }
        let settings = try ServerSettings(arguments: call.operands, environment: call.environment)
        let logger = Logger(level: settings.logLevel, format: settings.logFormat) { Terminal.errors.write($0) }
        Machine.prepareToServe()
        CoreActor.replaceThreadPool()
        switch try await Server(settings: settings, logger: logger).run() {
        case .stop(let status): throw SilentExit(status: status)
        case .restart: throw Machine.restartProcess()
        }
    }
}
