import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct HTTPSTests {
    @Test func aRenewalTakesEffectAndLeavesStreamsOpen() async throws {
        try await Rig.run(nodes: 2) { rig in
            let (old, new, live) = (try await rig.issueCertificate(), try await rig.issueCertificate(), rig.newPath())
            let (alice, node) = (try await rig.user(), rig.nodes[1])
            let secure = APIClient(url: "https://\(node.address)", token: alice.token)
            @CoreActor func serve(_ folder: String) async throws {
                _ = try await rig.execute("ln", ["-sfn", folder, live])
            }
            @CoreActor func isReady(trusting folder: String, _ options: [String] = []) async throws -> Bool {
                let arguments = ["--disable", "-sf", "--cacert", "\(folder)/root.pem", secure.url + "/readyz"]
                return try await rig.execute("curl", arguments + options).exit == .code(0)
            }
            try await serve(old)
            try await node.stop()
            node.arguments += ["--tls-cert", "\(live)/cert.pem", "--tls-key", "\(live)/key.pem"]
            try node.launch()
            try await Wait.until("the node speaks HTTPS") { try await isReady(trusting: old) }
            #expect(try await isReady(trusting: old, ["--tls-max", "1.2"]))
            #expect(try await !isReady(trusting: old, ["--tls-max", "1.1", "--ciphers", "DEFAULT@SECLEVEL=0"]))
            #expect(try await node.client().send("GET /healthz").problem?.code == "https_required")
            let socket = try await WebSocketListener(secure, caFile: "\(old)/root.pem", in: rig)

            try await serve(new)
            try await Wait.until("the new certificate is served") { try await isReady(trusting: new) }
            #expect(try await !isReady(trusting: old))

            _ = try await rig.execute("cp", ["\(old)/key.pem", "\(new)/key.pem"])
            @CoreActor func warningCount() -> Int { node.log.ranges(of: "does not match").count }
            try await Wait.until("the node warns of the mismatch") { warningCount() == 1 }
            kill(try #require(node.processID), SIGHUP)
            try await Wait.until("the node reads the files again") { warningCount() == 2 }

            let long = String(repeating: "x", count: 200_000)
            let body = try rig.file(holding: "{\"body\": \"\(long)\"}".utf8)
            let trust = ["--cacert", "\(new)/root.pem"]
            _ = try await rig.curl(secure, "/api/v1/topics", trust + ["-d", "{\"name\": \"alerts\"}"])
            #expect(
                try await rig.curl(secure, "/api/v1/topics/alerts/messages", trust + ["-d", "@\(body)"]).contains(long))
            try await socket.waitFor(long)
            #expect(try await node.stop() == .code(0))
            #expect(try await socket.ending() == "closed 1001")
        }
    }

    @Test func unusableFilesStopTheStartAndAreNamed() async throws {
        try await Rig.run { rig in
            let folder = try await rig.issueCertificate()
            for (certificate, key, explanation) in [
                ("cert.pem", "root.key", "root.key does not match"), ("cert.pem", "gone.pem", "gone.pem: No such file"),
                ("key.pem", "key.pem", "key.pem must hold usable certificates"),
                ("cert.pem", "leaf.pem", "leaf.pem must hold a private key"),
                ("cert.pem", "locked.pem", "without a passphrase"),
            ] {
                let files = ["--tls-cert", "\(folder)/\(certificate)", "--tls-key", "\(folder)/\(key)"]
                let (exit, output) = try await rig.execute(
                    Rig.binary, ["serve", "--data", rig.newPath(), "--listen", "127.0.0.1:0"] + files)
                #expect(exit != .code(0) && output.contains(explanation), "\(output)")
            }
        }
    }
}
