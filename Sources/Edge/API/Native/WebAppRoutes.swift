import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinWebApp

/// The web app's files. A node that cannot serve yet still gives them, and the app then says what is wrong.
@CoreActor
package struct WebAppRoutes {
    package init() {}

    package var routes: [Route] {
        ["/", "/app", "/app/{file}", "/app/{folder}/{file}"].map { Route("GET", $0, .probe(serve)) }
    }

    private func serve(_ request: Request) throws -> HTTPResponse {
        guard let response = WebApp.response(to: request.http) else {
            throw Problem.notFound("file", request.parameters.joined(separator: "/"), cure: "The web app is at /app/.")
        }
        return response
    }
}
