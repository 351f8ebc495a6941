import Foundation
import PackagePlugin

/// Compiles a target's folder `Files` into it, as `embeddedFiles`.
///
/// SwiftPM's own `embedInCode` takes no folder and drops the files' paths.
@main
struct Embedding: BuildToolPlugin {
    func createBuildCommands(context: PluginContext, target: any Target) throws -> [Command] {
        let folder = target.directoryURL.appending(path: "Files")
        let script = context.package.directoryURL.appending(path: "Sources/Platform/Embedding/embed.sh")
        let output = context.pluginWorkDirectoryURL.appending(path: "EmbeddedFiles.swift")
        let paths = try FileManager.default.subpathsOfDirectory(atPath: folder.path)
        return [
            .buildCommand(
                displayName: "Embedding \(target.name)'s files", executable: URL(filePath: "/bin/sh"),
                arguments: [script.path, folder.path, output.path],
                inputFiles: [script, folder] + paths.map { folder.appending(path: $0) }, outputFiles: [output])
        ]
    }
}
