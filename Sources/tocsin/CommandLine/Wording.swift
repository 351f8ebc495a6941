import Foundation
import TocsinEventLoop
import TocsinKit
import TocsinModel

/// Puts a refusal in the words of the command line: its options for the API's fields, and its commands for routes.
@CoreActor
struct Wording {
    /// The option that stands for each field.
    var options: [String: Option] = [:]

    func apply<Value>(_ work: () async throws -> Value) async throws -> Value {
        do {
            return try await work()
        } catch {
            guard let problem = error as? Problem ?? (error as? TocsinError)?.problem else { throw error }
            throw Problem(status: problem.status, code: problem.code, detail: reword(problem.detail))
        }
    }

    func reword(_ detail: String) -> String {
        var text = detail
        for (field, option) in options {
            text = text.replacingOccurrences(of: "\"\(field)\"", with: option.spelling)
            // Without its quotes, a name in lower case may be an ordinary word.
            if field != field.lowercased() { text = text.replacingOccurrences(of: field, with: option.spelling) }
        }
        let words = text.split(separator: " ", omittingEmptySubsequences: false)
        guard let index = words.firstIndex(of: "GET"), let route = words.dropFirst(index + 1).first,
            let command = Self.commands.first(where: { route.hasSuffix($0.key) })?.value
        else { return text }
        return text.replacingOccurrences(of: "GET \(route)", with: "\"tocsin \(command)\"")
    }

    /// The command that lists what a route lists, by the route's end.
    private static let commands = [
        "/checks": "checks", "/incidents": "incidents", "/members": "topics members", "/silences": "silence",
        "/topics": "topics",
    ]
}
