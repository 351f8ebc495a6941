import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// Against oidc-provider-mock, which demands a client secret.
@CoreActor
struct OpenIDConnectTests {
    @Test func aBrowserSignsInThoughItsCallbackLandsOnAnotherNode() async throws {
        struct Offer: Decodable { var loginUrl: String }
        try await run(nodes: 2) { rig, provider in
            let profile = ["preferred_username": "Zoë", "email": "z@example.com"]
            try #require(try await provider.send("PUT", "/users/248289761001", json: profile).status == 204)
            let offer: Offer = try await rig.nodes[0].client().send("GET /api/v1/oidc").decoded()
            let browser = Browser(rig)
            let refused = try await browser.follow(browser.follow(offer.loginUrl), posting: "action=deny")
            #expect(try await browser.visit(refused).status == 400)

            let form = try await browser.follow(offer.loginUrl + "?next=/app/topics%3Fq%3Ddisk")
            let callback = try await browser.follow(form, posting: "sub=248289761001")
            try await rig.nodes[0].stop()
            let end = try await browser.follow(callback, at: rig.nodes[1])
            #expect(end == rig.nodes[0].client().url + "/app/topics?q=disk")
            let signIn = try await browser.pickUpToken(from: rig.nodes[1])
            #expect(signIn.user.name == "Zoë" && signIn.user.email == "z@example.com")
            #expect(
                try await browser.visit(rig.nodes[1].client().url + "/api/v1/oidc/token", posting: "").status == 400)

            let app = rig.nodes[1].client(token: signIn.token)
            #expect(try await app.with(token: idToken(of: "248289761001", from: provider)).me() == app.me())
            #expect(try await app.send("GET /api/v1/me").text.contains("expiresAt"))
            #expect(try await app.createToken(scope: .publish).expiresAt == nil)
            try await app.perform("POST /api/v1/logout")
            #expect(try await app.refusal()?.status == 401)
        }
    }

    @Test func theClusterOutlastsAnOutageAndFollowsANewKey() async throws {
        try await run(nodes: 2) { rig, provider in
            let local = try await rig.user("local")
            let carol = local.with(token: try await idToken(of: "carol@example.com", from: provider))
            let dave = local.with(token: try await idToken(of: "dave", from: provider))
            let user = try await carol.me()
            #expect(try await rig.admin.user(called: "carol@example.com") == user)
            let stranger = local.with(token: try await idToken(of: "carol", from: provider, client: "other"))
            #expect(try await stranger.refusal()?.status == 401)

            try await provider.perform("POST /control/down")
            try await rig.nodes[1].stop()
            try await rig.cluster.start()
            let forged = dave.with(token: String((dave.token ?? "").dropLast(6)) + "AAAAAA")
            #expect(try await forged.refusal()?.status == 401)
            #expect(try await dave.me().name == "dave")
            #expect(try await local.on(rig.nodes[1]).me().name == "local")
            #expect(try await carol.on(rig.nodes[1]).refusal()?.code == "provider_unavailable")
            try await rig.nodes[1].client().expectRefusal(503, "GET /api/v1/oidc/login")

            try await provider.perform("POST /control/restart")
            let renewed = local.with(token: try await idToken(of: "carol@example.com", from: provider))
            for node in rig.nodes {
                try await Wait.until("\(node.name) has the new key") { try await renewed.on(node).me() == user }
                #expect(try await carol.on(node).refusal()?.status == 401)
            }
        }
    }

    @Test func aClientLearnsThatSingleSignOnIsOff() async throws {
        try await Rig.run { rig in
            let anyone = rig.nodes[0].client()
            #expect(try await anyone.send("GET /api/v1/oidc").text == "{\"enabled\":false}\n")
            try await anyone.expectRefusal(
                404, "GET /api/v1/oidc/login", "GET /api/v1/oidc/callback", "POST /api/v1/oidc/token")
        }
    }

    private func run(
        nodes: Int, sourceLocation: SourceLocation = #_sourceLocation,
        _ body: @CoreActor (Rig, _ provider: APIClient) async throws -> Void
    ) async throws {
        try await StandIn.run("oidc") { provider in
            let secret = provider.folder + "/secret"
            try Data("s3cret\n".utf8).write(to: URL(filePath: secret))
            let arguments = [
                "--oidc-issuer", provider["issuer"], "--oidc-client-id", "tocsin", "--oidc-email", "unmarked",
                "--oidc-client-secret-file", secret,
            ]
            try await Rig.run(nodes: nodes, arguments: arguments, sourceLocation: sourceLocation) { rig in
                try await body(rig, APIClient(url: provider["issuer"]))
            }
        }
    }

    /// Signs in as an app would that talks to the provider itself.
    private func idToken(of subject: String, from provider: APIClient, client: String = "tocsin") async throws -> String
    {
        struct Grant: Decodable {
            enum CodingKeys: String, CodingKey { case token = "id_token" }
            var token: String
        }
        let form = [("Content-Type", "application/x-www-form-urlencoded")]
        let app = "client_id=\(client)&redirect_uri=http://127.0.0.1/app"
        let redirect = try await provider.send(
            "POST /oauth2/authorize?\(app)&response_type=code&scope=openid+email+profile sub=\(subject.percentEncoded())",
            headers: form)
        let code = try #require(redirect.headers["Location"]?.split(separator: "?").last)
        return try await provider.send(
            "POST /oauth2/token \(app)&\(code)&grant_type=authorization_code&client_secret=s3cret", headers: form
        ).decoded(as: Grant.self).token
    }
}
