import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinMonitoring
import TocsinRecords
import TocsinUnicode

/// Reading a user's or a team's metrics, and the rules that watch them.
@CoreActor
package struct SeriesRoutes {
    private let records: Records
    private let reader: SeriesReader
    private let rules: Rules
    private let teams: Teams

    package init(records: Records, reader: SeriesReader, rules: Rules, teams: Teams) {
        self.teams = teams
        self.records = records
        self.reader = reader
        self.rules = rules
    }

    package var routes: [Route] {
        let rule = "/api/v1/topics/{topic}/rules/{name}"
        return [
            Route("GET", "/api/v1/series", .user(.readMetrics, series)),
            Route("GET", "/api/v1/measurements", .user(.readMetrics, measurements)),
            Route("GET", "/api/v1/rules", .user(.read, listRules)),
            Route("GET", "/api/v1/topics/{topic}/rules", .user(.read, listRules)),

            Route("PUT", rule, .user(.account, saveRule)),
            Route("GET", rule, .user(.read, showRule)),
            Route("DELETE", rule, .user(.manage, deleteRule)),
        ]
    }

    private func series(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        func time(_ name: String) throws(Problem) -> Timestamp? {
            try request.query(
                name, expecting: "an RFC 3339 time, such as 2025-03-09T14:05:00Z", parse: Timestamp.init(parsing:))
        }
        var query = try SeriesQuery(
            measurement: request.query("measurement") ?? "", field: request.query("field") ?? "",
            groupBy: (request.query("groupBy") ?? "").split(separator: ",").map { String($0).withoutOuterSpaces },
            filter: try request.query("where", expecting: "a list such as host=a,path=/b", parse: Self.filter) ?? [:])
        try query.cover(
            start: try time("start"), stop: try time("stop"),
            everySeconds: try request.query("everySeconds", expecting: "a multiple of 60") { Int($0) },
            at: records.time)
        return .json(bytes: try await reader.json(for: query, of: try await seriesAccess(request, caller)))
    }

    /// The metrics that one rule reads, or else as for `access`.
    private func seriesAccess(_ request: Request, _ caller: Caller) async throws(Problem) -> MetricsAccess {
        switch (request.query("topic"), request.query("rule")) {
        case (nil, nil):
            return try access(request, caller)
        case (let topic?, let rule?) where request.query("team") == nil:
            return try await rules.metrics(request.query("measurement") ?? "", ofRule: rule, in: topic, for: caller)
        default:
            throw .invalid("parameter", "Give \"topic\" and \"rule\" together, and then no \"team\".")
        }
    }

    /// A team's metrics, or the caller's own.
    private func access(_ request: Request, _ caller: Caller) throws(Problem) -> MetricsAccess {
        guard let team = request.query("team") else { return try MetricsAccess(caller) }
        return MetricsAccess(try teams.find(team, for: caller, needing: .reader))
    }

    private func measurements(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try request.page(of: try await reader.measurements(of: access(request, caller)), id: \.name)
    }

    private func listRules(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let all = try await rules.all(in: request.parameters.first, for: caller)
        return try request.page(of: all) { "\($0.name) \($0.topicId)" }
    }

    private func saveRule(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await rules.save(
            try request.json(spelledAs: ["groupBy", "windowSeconds", "forSeconds", "minCount"]),
            named: request.parameters[1], in: request.parameters[0], by: caller, copies: request.copies)
        return try await showRule(request, caller)
    }

    private func showRule(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        .json(try await rules.rule(named: request.parameters[1], in: request.parameters[0], for: caller))
    }

    private func deleteRule(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await rules.delete(
            named: request.parameters[1], in: request.parameters[0], by: caller, copies: request.copies)
        return .emptyObject
    }

    private nonisolated static func filter(_ text: String) -> [String: String]? {
        let pairs = text.split(separator: ",").map {
            $0.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
        }
        guard pairs.allSatisfy({ $0.count == 2 }) else { return nil }
        return Dictionary(pairs.map { (String($0[0]), String($0[1])) }) { $1 }
    }
}
