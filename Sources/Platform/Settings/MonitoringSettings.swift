import FoundationEssentials

/// How the cluster reports on itself, and where it passes metrics on.
package struct MonitoringSettings: Sendable {
    /// The topic to which the cluster publishes its own faults, and that topic's owner.
    package var operatorTopic: (user: String, topic: String)?
    package var heartbeatURL: String?
    /// The free space below which a node warns. Nil means a tenth of the disk, and 1 GiB at most.
    package var minFreeMegabytes: Int?
    package var metricsToken: String?
    /// A write route, with its query.
    package var influxURL: String?
    package var influxToken: String?

    static var rows: [Setting] {
        [
            Setting("operator-topic", "USER/TOPIC", "Where the cluster publishes its own troubles") {
                let parts = $1.split(separator: "/", maxSplits: 1).map(String.init)
                guard parts.count == 2 else { throw SettingsError("expected a user and a topic, such as ops/cluster") }
                $0.monitoring.operatorTopic = (parts[0], parts[1])
            },
            Setting("min-free-mb", "N", "With less disk space it warns; by default a tenth, up to 1024") {
                $0.monitoring.minFreeMegabytes = try Parse.integer(in: 0...1_000_000_000)($1)
            },
            Setting("influx-url", "URL", "Forwards metrics to this write route, such as http://db:8086/write?db=apps") {
                $0.monitoring.influxURL = try writeURL($1)
            },
            Setting(secret: "influx-token", "That server's token, or USER:PASSWORD", \.monitoring.influxToken),
            Setting(
                secret: "heartbeat-url", "An outside monitor's URL, which each node gets every 30 s",
                \.monitoring.heartbeatURL
            ) { _ = try webURL($0) },
            Setting(
                secret: "metrics-token", "A bearer token that reads /metrics and nothing else",
                \.monitoring.metricsToken),
        ]
    }

    private static func writeURL(_ text: String) throws -> String {
        let url = try webURL(text)
        let names = Set((url.queryItems ?? []).map(\.name))
        guard !names.isDisjoint(with: ["db", "bucket"]) else {
            throw SettingsError("the URL must end in /write?db=NAME or /api/v2/write?org=ORG&bucket=NAME")
        }
        guard !names.contains("precision") else {
            throw SettingsError("points are forwarded in nanoseconds, so leave the precision out")
        }
        guard url.user == nil, !names.contains("p") else {
            throw SettingsError("give the credentials in TOCSIN_INFLUX_TOKEN, and not in the URL")
        }
        return text
    }

    /// The error does not repeat the text, which may be a secret.
    private static func webURL(_ text: String) throws -> URLComponents {
        guard let url = URLComponents(string: text, encodingInvalidCharacters: false),
            ["http", "https"].contains(url.scheme?.lowercased()), url.host?.isEmpty == false
        else { throw SettingsError("expected a URL that begins with http:// or https://") }
        return url
    }
}
