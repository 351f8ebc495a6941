import Foundation
import TocsinEventLoop
import TocsinKit
import TocsinModel

/// Puts a node's refusal in the words of the command line: its options for the API's fields, and its commands for routes.
///
/// Every action's errors pass through `restate`. An action needs a wording of its own only for a field whose option is
/// named otherwise.
@CoreActor
struct Wording {
    /// The option that stands for each field.
    var options: [String: Option] = [:]

    /// The command that does what a route does, by the route's method and its last fixed segment.
    static let commands = [
        "GET audit": "audit", "GET checks": "checks", "GET cluster": "cluster status", "GET devices": "devices",
        "GET incidents": "incidents", "GET me": "whoami", "GET measurements": "metrics",
        "GET members": "topics members", "GET rules": "rules", "GET silences": "silence", "GET tokens": "token list",
        "GET topics": "topics", "GET users": "user list", "DELETE aliases": "topics unalias",
        "PATCH users": "user password", "POST login": "login", "POST password-link": "user reset",
        "POST tokens": "token create", "POST users": "user add",
    ]

    /// Returns other errors as they are.
    ///
    /// - Parameter options: Each stands for the field that it is named after, as `--grace` does for `graceSeconds`.
    static func restate(_ error: any Error, among options: [Option]) -> any Error {
        guard var problem = problem(in: error) else { return error }
        // Other refusals quote names that people have chosen, which may be any word.
        for option in problem.status == 400 ? options : [] {
            let words = option.name.split(separator: "-")
            let field = words.prefix(1).joined() + words.dropFirst().map(\.capitalized).joined()
            for suffix in ["", "s", "Seconds", "InSeconds"] {
                problem.detail = problem.detail.replacingOccurrences(of: "\"\(field)\(suffix)\"", with: option.spelling)
            }
        }
        problem.detail = withoutRoutes(problem.detail)
        return error is Problem ? problem : TocsinError(problem)
    }

    func apply<Value>(_ work: () async throws -> Value) async throws -> Value {
        do {
            return try await work()
        } catch {
            guard var problem = Self.problem(in: error) else { throw error }
            for (field, option) in options {
                problem.detail = problem.detail.replacingOccurrences(of: "\"\(field)\"", with: option.spelling)
                // Without its quotes, a name in lower case may be an ordinary word.
                guard field != field.lowercased() else { continue }
                problem.detail = problem.detail.replacingOccurrences(of: field, with: option.spelling)
            }
            throw problem
        }
    }

    private static func problem(in error: any Error) -> Problem? {
        error as? Problem ?? (error as? TocsinError)?.problem
    }

    /// Advice to call a route that has no command is of no use here, so its sentence is left out.
    private static func withoutRoutes(_ detail: String) -> String {
        let route = /\b(GET|POST|PUT|PATCH|DELETE) (\/[^\s,.]*)/
        let text = detail.replacing(route) { match -> String in
            let segment = match.2.prefix { $0 != "?" }.split(separator: "/").last { !$0.hasPrefix("{") }
            return commands["\(match.1) \(segment ?? "")"].map { "\"tocsin \($0)\"" } ?? String(match.0)
        }
        let sentences = text.components(separatedBy: ". ")
        let kept = sentences.prefix(1) + sentences.dropFirst().filter { !$0.contains(route) }
        let joined = kept.joined(separator: ". ")
        return kept.count < sentences.count && !joined.hasSuffix(".") ? joined + "." : joined
    }
}
