import Testing
import TocsinSettings

struct OIDCSettingsTests {
    @Test func anIssuerKeepsItsLastSlash() throws {
        let flags = "--oidc-issuer https://login.example/ --oidc-client-id web,phone --oidc-scopes openid,email"
        let oidc = try Sandbox().settings(flags, ["TOCSIN_OIDC_CLIENT_SECRET": "s3cret\n"]).oidc
        #expect(oidc.issuer == "https://login.example/" && oidc.clientIDs == ["web", "phone"])
        #expect(oidc.scopes == "openid email" && oidc.clientSecret == "s3cret")
    }

    @Test(arguments: [
        ("--oidc-issuer https://login.example", "Give --oidc-client-id"), ("--oidc-client-id a", "Give --oidc-issuer"),
        ("--oidc-issuer login.example", "expected the \"iss\""), ("--oidc-scopes email", "include openid"),
        ("--oidc-issuer https://login.example/.well-known/openid-configuration", "without /.well-known"),
        ("--oidc-client-secret s3cret", "TOCSIN_OIDC_CLIENT_SECRET"),
    ])
    func aMistakeIsExplained(flags: String, explanation: String) throws {
        #expect(try Sandbox().error(flags).contains(explanation))
    }
}
