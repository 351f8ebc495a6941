import Foundation
import Testing
import TocsinSettings

/// Reads settings from files in a folder that lasts as long as this object.
final class Sandbox {
    static let secret = "hunter2-hunter2-hunter2"
    private let folder = FileManager.default.temporaryDirectory.appending(path: "tocsin-\(UUID())")

    init() throws {
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
    }

    deinit {
        try? FileManager.default.removeItem(at: folder)
    }

    func file(_ name: String, _ text: String, encoding: String.Encoding = .utf8) throws -> String {
        let url = folder.appending(path: name)
        try #require(text.data(using: encoding)).write(to: url)
        return url.path
    }

    func settings(_ flags: String = "", _ variables: [String: String] = [:], yaml: String? = nil) throws
        -> ServerSettings
    {
        let config = try yaml.map { ["--config", try file("tocsin.yaml", $0)] } ?? []
        return try ServerSettings(
            arguments: flags.split(separator: " ").map(String.init) + config, environment: variables)
    }

    func error(_ flags: String = "", _ variables: [String: String] = [:], yaml: String? = nil) throws -> String {
        try #require(throws: SettingsError.self) { try self.settings(flags, variables, yaml: yaml) }.description
    }
}
