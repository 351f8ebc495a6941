import Foundation
import Testing
import TocsinEventLoop
import TocsinSettings

struct ValueTests {
    private let sandbox: Sandbox

    init() throws {
        sandbox = try Sandbox()
    }

    @Test func aPlainNodeStaysOnLoopback() throws {
        let settings = try sandbox.settings()
        #expect(settings.listen.description == "127.0.0.1:7700" && settings.peerListen.description == "127.0.0.1:7701")
        #expect(settings.clusterSecret == nil && settings.join.isEmpty && settings.pushAllow.isEmpty)
        #expect((settings.replicas, settings.minCopies, settings.rateLimit) == (3, 1, 1000))
    }

    @Test func peerAddressesMayLeaveOutThePort() throws {
        let settings = try sandbox.settings(
            "--join a,b:9,::1,[::2],[::3]:9, --advertise me --peer-listen :8000",
            ["TOCSIN_CLUSTER_SECRET": Sandbox.secret])
        #expect(settings.join.map(\.description) == ["a:7701", "b:9", "[::1]:7701", "[::2]:7701", "[::3]:9"])
        #expect(settings.advertise?.description == "me:8000")
    }

    @Test func allowedHostsAndThePublicURLAreNormalized() throws {
        let settings = try sandbox.settings("--push-allow Hooks.Example,[FD00::1]:80 --public-url HTTPS://a.example/x/")
        #expect(settings.pushAllow == [AllowedHost(host: "hooks.example"), AllowedHost(host: "fd00::1", port: 80)])
        #expect(settings.publicURL == "https://a.example/x")
    }

    @Test(arguments: [
        "--data=", "--listen=7700", "--node=", "--node=a/b", "--node=" + String(repeating: "a", count: 64), "--zone=é",
        "--replicas=0", "--replicas=10", "--min-copies=4", "--rate-limit=-1", "--rate-limit=99999999999999999999",
        "--join=a", "--advertise=0.0.0.0:1", "--advertise=a:0", "--advertise=", "--push-allow=http://a",
        "--push-allow=*.example", "--push-allow=a:65536", "--public-url=a.example", "--public-url=ftp://a",
        "--public-url=https://", "--public-url=https://a?b", "--log-level=loud", "--log-format=xml",
    ])
    func aBadValueNamesItsFlag(flag: String) throws {
        #expect(try sandbox.error(flag).hasPrefix(flag.prefix { $0 != "=" }))
    }

    @Test func everySourceOfASecretYieldsTheSameText() throws {
        let path = try sandbox.file("secret", "\u{FEFF}\(Sandbox.secret)\r\n")
        let wide = try sandbox.file("wide", "\u{FEFF}\(Sandbox.secret)\r\n", encoding: .utf16LittleEndian)
        let all = [
            try sandbox.settings("", ["TOCSIN_CLUSTER_SECRET": Sandbox.secret + "\n"]),
            try sandbox.settings("", ["TOCSIN_CLUSTER_SECRET": "\u{FEFF}" + Sandbox.secret]),
            try sandbox.settings("", ["TOCSIN_CLUSTER_SECRET_FILE": wide]),
            try sandbox.settings("", ["TOCSIN_CLUSTER_SECRET_FILE": path], yaml: "cluster-secret: overridden"),
            try sandbox.settings(yaml: "cluster_secret: \(Sandbox.secret)"),
            try sandbox.settings(yaml: "cluster_secret_file: \(path)"),
            try sandbox.settings("--cluster-secret-file \(path)"),
        ]
        #expect(all.allSatisfy { $0.clusterSecret == Sandbox.secret })
    }

    @Test func noErrorShowsASecret() throws {
        let errors = [
            "TOCSIN_CLUSTER_SECRET_FILE": try sandbox.error("--cluster-secret hunter2"),
            "TOCSIN_ADMIN_TOKEN": try sandbox.error("--admin-token=hunter2"),
            "not a setting": try sandbox.error("--admin-token:hunter2"),
            "belongs to no flag": try sandbox.error("hunter2"),
            "16 characters": try sandbox.error("", ["TOCSIN_CLUSTER_SECRET": "hunter2"]),
            "one line": try sandbox.error("", ["TOCSIN_ADMIN_TOKEN": "hunter2\nhunter2"]),
            "cannot read": try sandbox.error("", ["TOCSIN_ADMIN_TOKEN_FILE": "hunter2"]),
            "is empty": try sandbox.error("", ["TOCSIN_ADMIN_TOKEN_FILE": sandbox.file("empty", "\n")]),
            "same setting": try sandbox.error("", ["TOCSIN_ADMIN_TOKEN": "hunter2", "TOCSIN_ADMIN_TOKEN_FILE": "f"]),
            "space after the colon": try sandbox.error(yaml: "admin-token:hunter2"),
            "invalid YAML": try sandbox.error(yaml: "admin-token: *hunter2"),
            "without a user": try sandbox.error("--public-url https://me:hunter2@a.example"),
        ]
        for (explanation, error) in errors {
            #expect(error.contains(explanation) && !error.contains("hunter2"), "\(error)")
        }
    }
}
