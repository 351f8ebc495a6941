import TocsinModel

/// Alertmanager's notices about numbered groups of two alerts, as its webhook sends them.
struct AlertNotices {
    /// What a notice says.
    struct Subject: Equatable {
        var group: Int
        var isFiring: Bool
    }

    /// A request whose body has places for a group's number.
    private struct Template {
        var request: Request
        var places: [Int]
    }

    private static let digitCount = 10
    private static let place = String(repeating: "#", count: digitCount)

    private let firing: [Template]
    private let resolved: [Template]

    /// Group `g` belongs to topic `g % topics.count`, and to this `run` alone. Its alerts end shortly before `now`.
    init(to topics: [BenchAccounts.Topic], run: UInt32, now: Timestamp) {
        let startsAt = Timestamp(milliseconds: now.milliseconds - 60_000)
        func templates(endsAt: Timestamp?) -> [Template] {
            let body = Self.body(service: "\(String(run, radix: 16))-\(Self.place)", startsAt: startsAt, endsAt: endsAt)
            let places = body.utf8.ranges(of: Self.place.utf8).map {
                body.utf8.distance(from: body.startIndex, to: $0.lowerBound)
            }
            return topics.map { Template(request: .alertmanager(body, to: $0), places: places) }
        }
        firing = templates(endsAt: nil)
        resolved = templates(endsAt: Timestamp(milliseconds: now.milliseconds - 1_000))
    }

    func request(for subject: Subject) -> Request {
        let template = (subject.isFiring ? firing : resolved)[subject.group % firing.count]
        var request = template.request
        var rest = subject.group
        for position in (0..<Self.digitCount).reversed() {
            let digit = UInt8(ascii: "0") + UInt8(rest % 10)
            for place in template.places { request.body[place + position] = digit }
            rest /= 10
        }
        return request
    }

    private static func body(service: String, startsAt: Timestamp, endsAt: Timestamp?) -> String {
        let status = endsAt == nil ? "firing" : "resolved"
        let name = #""alertname":"HighErrorRate""#
        let shared = #""job":"api","service":"\#(service)","severity":"critical""#
        let description = #""description":"5xx \u003e 5% for 10m.\nSee the runbook \u0026 the last deploy.""#
        let marker = "~" + String(repeating: " ", count: Marker.digitCount)
        func alert(host: Int, summary: String) -> String {
            #"""
            {"status":"\#(status)","labels":{\#(name),"instance":"api\#(host).example.com:9100",\#(shared)},\#
            "annotations":{\#(description),"summary":"\#(summary)"},\#
            "startsAt":"\#(startsAt)","endsAt":"\#(endsAt?.description ?? "0001-01-01T00:00:00Z")",\#
            "generatorURL":"http://prometheus.example.com/graph?g0.expr=errors+%3E+0.05\u0026g0.tab=1",\#
            "fingerprint":"c25c9\#(host)\#(place)"}
            """#
        }
        return #"""
            {"receiver":"tocsin","status":"\#(status)","alerts":[\#
            \#(alert(host: 1, summary: "\(marker) Zürich ⚠ errors on api1")),\#
            \#(alert(host: 2, summary: "Zürich ⚠ errors on api2"))],\#
            "groupLabels":{\#(name),"service":"\#(service)"},"commonLabels":{\#(name),\#(shared)},\#
            "commonAnnotations":{\#(description)},"externalURL":"http://alertmanager.example.com","version":"4",\#
            "groupKey":"{}:{alertname=\"HighErrorRate\", service=\"\#(service)\"}","truncatedAlerts":0}

            """#
    }
}
