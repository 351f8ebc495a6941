import Testing
import TocsinModel
import TocsinSettings

@testable import TocsinAPI

struct ClaimsTests {
    @Test(arguments: [
        (#""email_verified": true"#, true, true), (#""email_verified": "true""#, true, true),
        (#""email_verified": false"#, false, false), (#""email_verified": null"#, false, false),
        (#""token_use": "id""#, false, false), (#""nonce": "n""#, false, true),
    ])
    func anAddressCountsOnlyIfItIsVerified(claim: String, countsByDefault: Bool, countsIfUnmarkedDo: Bool) throws {
        let text = #"{"iss": "i", "sub": "s", "exp": 1, "email": "a@example.com", \#(claim)}"#
        let claims = try JSON.decode(Claims.self, from: Array(text.utf8))
        var settings = OIDCSettings()
        #expect((claims.usableEmail(given: settings) != nil) == countsByDefault)
        settings.trustsUnmarkedEmail = true
        #expect((claims.usableEmail(given: settings) != nil) == countsIfUnmarkedDo)
    }
}
