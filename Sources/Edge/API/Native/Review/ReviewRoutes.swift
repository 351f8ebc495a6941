import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinReview

/// The audit log, and reports for the weekly review.
@CoreActor
package struct ReviewRoutes {
    private let auditLog: AuditLog
    private let reports: Reports

    package init(auditLog: AuditLog, reports: Reports) {
        self.auditLog = auditLog
        self.reports = reports
    }

    package var routes: [Route] {
        [
            Route("GET", "/api/v1/audit", .operatorOrUser(.account, listAuditEntries)),
            Route("GET", "/api/v1/reports", .user(.read, report)),
        ]
    }

    private func listAuditEntries(_ request: Request, _ principal: Principal) async throws -> HTTPResponse {
        .json(
            try await auditLog.page(
                ofTeam: request.query("team"), action: request.query("action"), for: principal,
                page: request.query("page"), limit: try request.pageSize()))
    }

    private func report(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let wantsCSV = try request.query("format", expecting: "json or csv") {
            ["json": false, "csv": true][$0.lowercased()]
        }
        let table = try request.query("table", expecting: "topics, people, keys or days") {
            ReportTable(rawValue: $0.lowercased())
        }
        var query = ReportQuery()
        query.team = request.query("team")
        query.topic = request.query("topic")
        query.start = request.query("start")
        query.end = request.query("end")
        query.timeZone = request.query("timeZone")
        query.night = request.query("night")
        let report = try await reports.report(on: query, for: caller)
        guard wantsCSV == true else { return .json(report) }
        let headers = [
            ("Content-Type", "text/csv; charset=utf-8"),
            ("Content-Disposition", "attachment; filename=\"tocsin-\((table ?? .topics).rawValue).csv\""),
        ]
        return HTTPResponse(status: 200, headers: headers, body: Array(report.csv(of: table ?? .topics).text.utf8))
    }
}
