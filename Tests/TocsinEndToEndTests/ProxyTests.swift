import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct ProxyTests {
    /// The `location` block that the manual offers.
    private static func documented(for node: NodeProcess) throws -> String {
        try Manual("docs/access.md").blocks("nginx").joined().replacing("127.0.0.1:7700", with: "\(node.address)")
    }

    @Test func streamsOutlastTheReadTimeoutOfNginx() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            _ = try await alice.createTopic("alerts")
            var held: [TCPConnection] = []
            let silent = try TCPListener(loop: CoreActor.loop, address: HostPort(host: "127.0.0.1", port: 0)) {
                held.append($0)
            }
            defer {
                silent.close()
                for connection in held { connection.close() }
            }
            let directives = """
                proxy_read_timeout 30s;
                location /silent { proxy_pass http://\(silent.localAddress); }
                location /plain/ { proxy_pass http://\(rig.nodes[1].address)/; }
                \(try Self.documented(for: rig.nodes[1]))
                """
            try await Nginx.run(directives, in: rig) { url in
                let plain = APIClient(url: url + "/plain", token: alice.token)
                var proxied = APIClient(url: url, token: alice.token)
                let streams = [try await EventStream(plain), try await EventStream(proxied)]
                let socket = try await WebSocketListener(proxied, in: rig)
                #expect(try await WebSocketListener(plain, in: rig).ending() == "refused 400")

                // This request began after the streams, and nginx gives it up for its silence.
                proxied.timeout = .seconds(90)
                #expect(try await proxied.send("GET", "/silent").status == 504)
                let message = try await alice.publish("after the silence")
                for stream in streams { try await stream.waitForMessage(message.id) }
                try await socket.waitFor(message.body)
            }
        }
    }

    @Test func failedSignInsCountAgainstTheAddressThatTheProxySaw() async throws {
        try await Rig.run(arguments: ["--trusted-proxies", "127.0.0.1,fd00::/8"]) { rig in
            _ = try await rig.user(password: "correct horse")
            @CoreActor func signIn(at url: String, from source: String, claiming claim: String, _ password: String)
                async throws -> String
            {
                try await rig.execute(
                    "curl",
                    [
                        "--disable", "-s", "-o", "/dev/null", "-w", "%{http_code}", "--interface", source,
                        "-H", "X-Forwarded-For: \(claim)", "-u", "alice:\(password)", url + "/api/v1/topics",
                    ]
                ).output
            }
            try await Nginx.run(try Self.documented(for: rig.nodes[0]), in: rig) { url in
                // A new claim with each guess wins no fresh allowance, through the proxy or past it.
                for (target, source) in [(url, "127.0.0.2"), (rig.admin.url, "127.0.0.3")] {
                    var count = 0
                    try await Wait.until("the guesses from \(source) are throttled") {
                        count += 1
                        return try await signIn(at: target, from: source, claiming: "2001:db8::\(count)", "no") == "429"
                    }
                    #expect(try await signIn(at: url, from: "127.0.0.4", claiming: source, "correct horse") == "200")
                }
            }
        }
    }
}
