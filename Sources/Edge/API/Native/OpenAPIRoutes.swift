import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP

/// Serves `Files/openapi.json`, which a test holds to the routes.
@CoreActor
package struct OpenAPIRoutes {
    private static let response = HTTPResponse(
        status: 200, headers: [("Content-Type", "application/json")],
        body: embeddedFiles.first { $0.path == "openapi.json" }.flatMap { Base64.decode($0.base64) } ?? [])

    package init() {}

    package var routes: [Route] { [Route("GET", "/api/v1/openapi.json", .probe { _ in Self.response })] }
}
