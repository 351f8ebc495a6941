import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinPush

/// What a page needs before it can subscribe.
@CoreActor
package struct WebPushRoutes {
    private let keys: VAPIDKeys

INIT

    package var routes: [Route] {
        [
            Route(
                "GET", "/api/v1/push/web-key",
                .user(.signedIn) { _, _ in .json(["publicKey": Base64.encodeURL(try await keys.currentPublicKey())]) })
        ]
    }
}
