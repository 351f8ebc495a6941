import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinPaging
import TocsinRecords

/// Schedules, overrides, calendar feeds, and tests of escalations.
@CoreActor
package struct OnCallRoutes {
    private static let feedPath = "/api/v1/calendar-feeds/"

    private let schedules: Schedules
    private let calendars: Calendars
    private let checks: EscalationChecks
    private let baseURL: BaseURL

    package init(_ parts: OnCallParts, baseURL: BaseURL) {
        schedules = parts.schedules
        calendars = parts.calendars
        checks = parts.checks
        self.baseURL = baseURL
    }

    package var routes: [Route] {
        let one = "/api/v1/teams/{team}/schedules/{name}"
        return [
            Route("GET", "/api/v1/on-call", .user(.read, listOnCall)),
            Route("GET", "/api/v1/teams/{team}/schedules", .user(.read, list)),
            Route("GET", one, .user(.read, show)),
            Route("PUT", one, .user(.manage, save)),
            Route("DELETE", one, .user(.manage, delete)),
            Route("GET", "\(one)/shifts", .user(.read, listShifts)),
            Route("GET", "\(one)/overrides", .user(.read, listOverrides)),
            Route("POST", "\(one)/overrides", .user(.manage, createOverride)),
            Route("DELETE", "\(one)/overrides/{id}", .user(.manage, cancelOverride)),
            Route("GET", "/api/v1/calendars", .user(.account, listCalendars)),
            Route("POST", "/api/v1/calendars", .user(.account, createCalendar)),
            Route("DELETE", "/api/v1/calendars/{id}", .user(.account, revokeCalendar)),
            Route("GET", Self.feedPath + "{file}", .anyone(readCalendar)),
            Route("POST", "/api/v1/topics/{topic}/test-page", .user(.publish, sendTestPage)),
            Route("GET", "/api/v1/cluster/escalations", .operator { .json(await checks.review(for: $1)) }),
        ]
    }

    private func listOnCall(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let wantsGaps = try request.query("gaps", expecting: "true or false") { Bool($0) } ?? false
        let all = try await schedules.onCall(for: caller).filter { wantsGaps || $0.user != nil }
        return try request.page(of: all) { "\($0.team):\($0.schedule)" }
    }

    private func list(_ request: Request, _ caller: Caller) throws -> HTTPResponse {
        try request.page(of: try schedules.all(in: request.parameters[0], for: caller), id: \.name)
    }

    private func show(_ request: Request, _ caller: Caller) throws -> HTTPResponse {
        .json(try schedules.schedule(named: request.parameters[1], in: request.parameters[0], for: caller))
    }

    private func save(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let settings: ScheduleSettings = try request.json(spelledAs: ["timeZone", "layers"])
        try Self.refuseUnknownFields(in: request)
        return .json(
            try await schedules.save(
                settings, named: request.parameters[1], in: request.parameters[0],
                from: try Self.time("from", in: request),
                by: caller, copies: request.copies))
    }

    private func delete(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await schedules.delete(
            named: request.parameters[1], in: request.parameters[0], by: caller, copies: request.copies)
        return .emptyObject
    }

    /// The period bounds the list, so it has one page.
    private func listShifts(_ request: Request, _ caller: Caller) throws -> HTTPResponse {
        let shifts = try schedules.shifts(
            of: request.parameters[1], in: request.parameters[0], from: try Self.time("start", in: request),
            to: try Self.time("end", in: request), for: caller)
        return .json(Page(items: shifts))
    }

    private func listOverrides(_ request: Request, _ caller: Caller) throws -> HTTPResponse {
        let all = try schedules.overrides(of: request.parameters[1], in: request.parameters[0], for: caller)
        return try request.page(of: all) { "\($0.start)\($0.id)" }
    }

    private func createOverride(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        // Without its user or its start, an override is the caller's and begins now.
        try Self.refuse(
            try request.json(as: [String: Ignored].self), besides: ["user", "start", "end"], of: "An override")
        return .json(
            try await schedules.createOverride(
                try request.json(), of: request.parameters[1], in: request.parameters[0], by: caller,
                copies: request.copies))
    }

    private func cancelOverride(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await schedules.cancelOverride(
            request.parameters[2], of: request.parameters[1], in: request.parameters[0], by: caller,
            copies: request.copies)
        return .emptyObject
    }

    private func listCalendars(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let all = try await calendars.all(for: caller, baseURL: baseURL(for: request.http) + Self.feedPath)
        return try request.page(of: all, id: \.id)
    }

    private func createCalendar(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        struct Body: Decodable {
            let team: String?
            let schedule: String?
        }
        let body: Body = try request.json()
        guard (body.team == nil) == (body.schedule == nil) else {
            throw Problem.invalid("field", "Give both \"team\" and \"schedule\", or neither for your own shifts.")
        }
        return .json(
            try await calendars.create(
                of: body.team.map { (team: $0, name: body.schedule ?? "") }, for: caller,
                baseURL: baseURL(for: request.http) + Self.feedPath, copies: request.copies))
    }

    private func revokeCalendar(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await calendars.revoke(request.parameters[0], for: caller, copies: request.copies)
        return .emptyObject
    }

    private func readCalendar(_ request: Request) async throws -> HTTPResponse {
        HTTPResponse(
            status: 200, headers: [("Content-Type", "text/calendar; charset=utf-8"), ("Cache-Control", "no-store")],
            body: try await calendars.text(ofFile: request.parameters[0]))
    }

    private func sendTestPage(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        .json(
            try await checks.sendTestPage(
                to: request.parameters[0], from: caller, repeatKey: try request.repeatKey(), copies: request.copies))
    }

    private static func time(_ name: String, in request: Request) throws(Problem) -> Timestamp? {
        try request.query(
            name, expecting: "an RFC 3339 time, such as 2027-10-25T07:00:00Z", parse: Timestamp.init(parsing:))
    }

    /// A mistyped `only` or `days` would put somebody on call at all hours.
    private static func refuseUnknownFields(in request: Request) throws(Problem) {
        struct Body<Layer: Decodable>: Decodable { let layers: [Layer] }
        struct Windows: Decodable { let only: [[String: Ignored]]? }
        for layer in try request.json(as: Body<[String: Ignored]>.self).layers {
            try refuse(layer, besides: ["users", "start", "every", "only"], of: "A layer")
        }
        for window in try request.json(as: Body<Windows>.self).layers.flatMap({ $0.only ?? [] }) {
            try refuse(window, besides: ["days", "from", "to"], of: "An entry of \"only\"")
        }
    }

    private static func refuse(_ fields: [String: Ignored], besides names: [String], of what: String) throws(Problem) {
        guard let unknown = fields.keys.sorted().first(where: { !names.contains($0) }) else { return }
        throw .invalid(
            "field", "\(what) has no field \"\(unknown.prefix(64))\". It has: \(names.joined(separator: ", ")).")
    }
}
