import Glibc
import TocsinLog
import TocsinSettings

enum ServeCommand: Command {
    static let name = "serve"
    static let summary = "Run a node"
    static var help: String { ServerSettings.help }

    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let settings = try ServerSettings(arguments: arguments, environment: environment)
        let logger = Logger(level: settings.logLevel, format: settings.logFormat) { Terminal.errors.write($0) }
        Machine.prepareToServe()
        switch try await Server(settings: settings, logger: logger).run() {
        case .stop(let status): return status
        case .restart: throw Machine.restartProcess()
        }
    }
}
