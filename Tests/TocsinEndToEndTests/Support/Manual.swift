import Foundation
import Testing
import TocsinHarness

/// A page of the documentation.
struct Manual {
    static var paths: [String] {
        let pages = (try? FileManager.default.contentsOfDirectory(atPath: Rig.path("docs"))) ?? []
        return ["README.md", "CONTRIBUTING.md", "benchmarks/README.md"]
            + pages.filter { $0.hasSuffix(".md") }.sorted().map { "docs/" + $0 }
    }

    let text: String

    init(_ path: String) throws {
        text = try String(contentsOfFile: Rig.path(path), encoding: .utf8)
    }

    /// The fenced blocks of one language, in order.
    func blocks(_ language: String) -> [String] {
        text.components(separatedBy: "```\(language)\n").dropFirst().map { $0.components(separatedBy: "```")[0] }
    }

    /// As a link names them.
    var anchors: [String] {
        text.matches(of: /(?m)^#+ (.+)$/).map { heading in
            heading.1.lowercased().filter { $0.isLetter || $0.isNumber || " -_".contains($0) }.replacing(" ", with: "-")
        }
    }
}
