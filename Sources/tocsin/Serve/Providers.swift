import TocsinEventLoop
import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinPush
import TocsinSettings

@CoreActor
enum Providers {
    /// One for each platform that the settings allow. Throws for credentials that could never work.
    static func make(settings: ServerSettings, keys: ClusterKeys, time: @escaping () -> Int64) throws
        -> [Platform: any PushProvider]
    {
        var providers: [Platform: any PushProvider] = [:]
        providers[.webhook] = WebhookProvider(
            client: try HTTPClient(loop: CoreActor.loop, caFile: settings.caFile),
            allowList: AllowList(settings.pushAllow), time: time)
        providers[.webpush] = WebPushProvider(keys: keys, settings: settings, time: time)
        if let credentials = settings.fcmCredentials {
            providers[.fcm] = try FCMProvider(
                account: try serviceAccount(in: credentials), baseURL: settings.fcmURL, caFile: settings.caFile,
                time: time)
        }
        return providers
    }

    private static func serviceAccount(in json: [UInt8]) throws -> ServiceAccount {
        do {
            return try ServiceAccount(json: json)
        } catch {
            throw CommandError("--fcm-credentials-file: \(error)")
        }
    }
}
