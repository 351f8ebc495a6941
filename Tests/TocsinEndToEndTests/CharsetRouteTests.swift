import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct CharsetRouteTests {
    private func latin1(_ text: String) -> [UInt8] { text.unicodeScalars.map { UInt8($0.value) } }

    private func utf16(_ text: String) -> [UInt8] {
        ("\u{FEFF}" + text).utf16.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] }
    }

    @Test func everyRouteReadsTextInItsCharsetOrWarns() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let declared = [("Content-Type", "text/plain; charset=iso-8859-1")]
            let bodies = [
                "/alerts": "Größe", "/": #"{"topic": "alerts", "message": "Größe"}"#,
                "/api/v1/topics/alerts/messages": #"{"body": "Größe"}"#, "/hooks/slack/alerts": #"{"text": "Größe"}"#,
                "/hooks/apprise/alerts": #"{"message": "Größe"}"#,
            ]
            for (path, body) in bodies {
                // The texts differ, since a hook takes the same text twice for a retry.
                let replies = [
                    try await alice.send("POST", path, headers: declared, body: latin1(body)),
                    try await alice.send("POST", path, body: utf16(body.replacing("Größe", with: "Maß"))),
                    try await alice.send("POST", path, body: latin1(body)),
                ]
                #expect(
                    replies.map { $0.headers["Tocsin-Warning"]?.contains("not UTF-8") } == [nil, nil, true], "\(path)")
            }
            #expect(try await alice.bodies() == bodies.flatMap { _ in ["Größe", "Maß", "Gr\u{FFFD}\u{FFFD}e"] })

            for body in [utf16("größe v=1\r\n"), Array("\u{FEFF}# a comment\r\na v=1".utf8)] {
                try await alice.send("POST", "/write", body: body).requireSuccess()
            }
            try await alice.send("POST", "/write", headers: declared, body: latin1("größe v=1")).requireSuccess()
            #expect(try await alice.send("POST", "/write", body: latin1("größe v=1")).status == 400)
        }
    }

    @Test func aFailedPingsOutputIsReadInItsCharset() async throws {
        let log = String(repeating: "Zeile\r\n", count: 5000) + "Größe"
        let pings: [(type: String, body: [UInt8], end: String)] = [
            ("text/plain; charset=iso-8859-1", latin1(log), "Größe"), ("text/plain", utf16(log), "Größe"),
            ("text/plain", latin1(log), "e\n(Some bytes are not UTF-8, and no other charset was declared.)"),
        ]
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let path = try await alice.saveCheck().pingPath
            var titles: [String] = []
            for ping in pings {
                try await alice.send("POST", "\(path)/fail", headers: [("Content-Type", ping.type)], body: ping.body)
                    .requireSuccess()
                titles.append("backup failed")
                #expect(try await alice.waitForTitles(titles).last?.body.hasSuffix(ping.end) == true)
                try await alice.perform("GET \(path)")
                titles.append("backup is up")
                _ = try await alice.waitForTitles(titles)
            }
        }
    }
}
