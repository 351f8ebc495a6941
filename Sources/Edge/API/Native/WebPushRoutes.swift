import TocsinAccounts
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinProviders

/// What a page needs before it can subscribe.
@CoreActor
package struct WebPushRoutes {
    private let keys: VAPIDKeys

    package init(keys: VAPIDKeys) {
        self.keys = keys
    }

    package var routes: [Route] {
        [
            Route(
                "GET", "/api/v1/push/web-key",
                .user(.signedIn) { _, _ in .json(["publicKey": Base64.encodeURL(try await keys.currentPublicKey())]) })
        ]
    }
}
