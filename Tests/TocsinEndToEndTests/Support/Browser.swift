import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// curl with a cookie jar of its own. It follows no redirect, so that a test sees each step.
@CoreActor
struct Browser {
    struct Page {
        var status: Int
        var location: String
        var body: String
    }

    struct SignIn: Decodable {
        var token: String
        var user: User
    }

    private let rig: Rig
    private let options: [String]

    init(_ rig: Rig, caFile: String? = nil) {
        self.rig = rig
        let jar = rig.newPath()
        options =
            ["--disable", "--silent", "--show-error", "--noproxy", "*", "--cookie", jar, "--cookie-jar", jar]
            + ["--write-out", "\n%{http_code} %{redirect_url}"] + (caFile.map { ["--cacert", $0] } ?? [])
    }

    /// With `node`, the request goes there whatever the URL says, as behind a load balancer.
    func visit(_ url: String, at node: NodeProcess? = nil, posting body: String? = nil) async throws -> Page {
        let route = node.map { ["--connect-to", "::\($0.address)"] } ?? []
        let form = body.map { ["--data-raw", $0] } ?? []
        let (exit, output) = try await rig.execute("curl", options + route + form + [url])
        try #require(exit == .code(0), "\(output)")
        let end = try #require(output.lastIndex(of: "\n"))
        let summary = output[end...].dropFirst()
        return Page(
            status: Int(summary.prefix(3)) ?? 0, location: String(summary.dropFirst(4)), body: String(output[..<end]))
    }

    /// Requires a redirect, and returns where it leads.
    func follow(_ url: String, at node: NodeProcess? = nil, posting body: String? = nil) async throws -> String {
        let page = try await visit(url, at: node, posting: body)
        try #require(page.status == 302, "\(page.body)")
        return page.location
    }

    /// What the web app does once the browser is back.
    func pickUpToken(from node: NodeProcess) async throws -> SignIn {
        let page = try await visit(node.client().url + "/api/v1/oidc/token", posting: "")
        try #require(page.status == 200, "\(page.body)")
        return try JSONDecoder().decode(SignIn.self, from: Data(page.body.utf8))
    }
}
