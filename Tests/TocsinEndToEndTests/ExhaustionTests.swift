import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@testable import tocsin

/// One caller misbehaves towards a node that has 512 MiB, and another must still be served.
@CoreActor
struct ExhaustionTests {
    @Test func slowClientsCannotUseUpTheDescriptors() async throws {
        try await withBystander(files: 256) { rig, _, serve in
            let crowd = try await Crowd(600, sending: "POST /alerts HTTP/1.1\r\nHost:", to: rig.nodes[0].address)
            defer { crowd.leave() }
            let strangers = try await Crowd(300, sending: "", to: rig.nodes[0].peerAddress)
            defer { strangers.leave() }
            try await Wait.until("the crowd gives way") {
                try await RawExchange.reply(to: "GET /healthz HTTP/1.0\r\n\r\n".utf8, from: rig.nodes[0].address)
                    .hasPrefix("HTTP/1.1 200")
            }
            try await serve()
        }
    }

    @Test func streamsLeaveRoomForOtherUsersAndForPublishers() async throws {
        try await withBystander(files: 256) { rig, mallory, serve in
            var streams: [EventStream] = []
            defer { for stream in streams { stream.close() } }
            // Of 192 connections, a user's streams get three quarters, and all streams seven eighths.
            for (user, count, status) in [(mallory, 144, 429), (try await rig.user("eve"), 168 - 144 - 1, 503)] {
                for _ in 0..<count { streams.append(try await EventStream(user)) }
                #expect(await #expect(throws: Problem.self) { try await EventStream(user) }?.status == status)
            }
            try await serve()
        }
    }

    @Test func slowClientsCannotUseUpTheMemory() async throws {
        try await withBystander(files: 4096) { rig, _, serve in
            let start = "POST /alerts HTTP/1.1\r\nHost: a\r\nContent-Length: "
            let small = try await Crowd(
                3000, sending: start + "16384\r\n\r\n" + filler(16_000), to: rig.nodes[0].address)
            defer { small.leave() }
            try await Wait.until("all but 32 MiB are closed") { small.endedCount >= 3000 - 2100 }
            try await serve()
        }
    }

    @Test func aLargeBodyIsReadOnlyForACallerWhoMaySendIt() async throws {
        try await withBystander(files: 4096) { rig, mallory, serve in
            let address = rig.nodes[0].address
            let rest = " HTTP/1.1\r\nHost: a\r\nContent-Length: 1048576\r\n"
            for (path, status) in [("/alerts", 401), ("/ping/forged", 404), ("/api/v1/login", 413), ("/api/v9", 404)] {
                let reply = try await RawExchange.reply(to: "POST \(path)\(rest)\r\n".utf8, from: address)
                #expect(reply.hasPrefix("HTTP/1.1 \(status)"), "\(path)")
            }
            let body = "\r\n" + filler(1_000_000)
            let strangers = try await Crowd(200, sending: "POST /alerts" + rest + body, to: address)
            defer { strangers.leave() }
            try await Wait.until("every stranger is refused") { strangers.endedCount == 200 }
            let signedIn = "POST /alerts\(rest)Authorization: Bearer \(mallory.token ?? "")\r\n"
            let own = try await Crowd(200, sending: signedIn + body, to: address)
            defer { own.leave() }
            try await Wait.until("all but 64 MiB of one user's are refused") { own.endedCount >= 200 - 70 }
            let other = try await rig.user("other")
            try await other.createTopic("alerts")
            try await other.publish(filler(100_000))
            try await serve()
        }
    }

    @Test func clientsThatNeverReadCannotUseUpTheMemory() async throws {
        try await withBystander(files: 4096) { rig, mallory, serve in
            try await mallory.createTopic("large")
            for _ in 0..<20 { try await mallory.publish(filler(250_000), to: "large") }
            let request =
                "GET /api/v1/topics/large/messages HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer \(mallory.token ?? "")"
            let crowd = try await Crowd(
                Rig.sanitizer == nil ? 130 : 20, sending: request + "\r\n\r\n", to: rig.nodes[0].address, reads: false)
            defer { crowd.leave() }
            try await serve()
            try await Wait.until("large replies are given again") { try await mallory.bodies(in: "large").count == 20 }
        }
    }

    @Test func streamsThatOpenTogetherCannotPassTheirUsersQuota() async throws {
        Machine.raiseFileLimit()
        try await Rig.run(caps: ["--nofile=1024"]) { rig in
            let mallory = try await rig.user("mallory")
            let request = "GET /api/v1/stream HTTP/1.0\r\nAuthorization: Bearer \(mallory.token ?? "")\r\n\r\n"
            rig.nodes[0].freeze()
            let crowd = try await Crowd(650, sending: request, to: rig.nodes[0].address)
            defer { crowd.leave() }
            rig.nodes[0].thaw()
            try await Wait.until("all but 576 have ended") { crowd.endedCount >= 650 - 576 }
            #expect(rig.nodes[0].log.contains("limit on open files"))
        }
    }

    @Test func bombsDeepNestingAndHugeNumbersAreRefused() async throws {
        try await withBystander(files: 4096) { rig, mallory, serve in
            let path = try rig.file(holding: Data(count: 8 << 20))
            try #require(await rig.execute("gzip", [path]).exit == .code(0))
            let gibibyte = Array(repeatElement(try Data(contentsOf: URL(filePath: path + ".gz")), count: 128).joined())
            let bombs = (0..<16).map { _ in Task { try await mallory.send("POST", "/write", body: gibibyte).status } }
            let digits = String(repeating: "9", count: 1_000_000)
            let values = [String(repeating: "[", count: 1_000_000), digits, "0." + digits, "1e" + digits, "1e400"]
            for value in values {
                try await mallory.expectRefusal(
                    400, #"POST /api/v1/topics {"name": "a", "retentionSeconds": \#(value)}"#)
                #expect(try await mallory.send("POST /write m v=\(value)i").status == 400)
            }
            try await serve()
            for bomb in bombs { #expect(try await bomb.value == 413) }
        }
    }

    @Test func aFloodOfWrongPasswordsCostsTenChecksForAName() async throws {
        try await withBystander(files: 4096) { rig, mallory, serve in
            try await rig.admin.createUser("victim", password: "unguessed")
            try await rig.admin.createUser("colleague", password: "remembered")
            let guesses = (0..<400).map { number in
                let name = number.isMultiple(of: 2) ? "victim" : "nobody\(number)"
                let line = #"POST /api/v1/login {"name": "\#(name)", "password": "guess \#(number)"}"#
                return Task { try await mallory.send(line).status }
            }
            #expect(try await mallory.logIn("colleague", password: "remembered").isEmpty == false)
            try await serve()
            var statuses: [Int: Int] = [:]
            for guess in guesses { statuses[try await guess.value, default: 0] += 1 }
            // One more guess is let through every six seconds.
            #expect(Set(statuses.keys) == [401, 429] && (180...190).contains(statuses[429] ?? 0), "\(statuses)")
        }
    }

    private func filler(_ count: Int) -> String { String(repeating: "x", count: count) }

    /// `body` gets a user to misbehave as, and a check that another's message is taken, streamed and pushed.
    private func withBystander(
        files: Int, sourceLocation: SourceLocation = #_sourceLocation,
        _ body: @CoreActor (Rig, APIClient, @CoreActor () async throws -> Void) async throws -> Void
    ) async throws {
        Machine.raiseFileLimit()
        // A sanitizer's shadow memory would not fit.
        let caps = ["--nofile=\(files)"] + (Rig.sanitizer != nil ? [] : ["--data=\(512 << 20)"])
        try await Rig.run(arguments: ["--loops", "0"], caps: caps, sourceLocation: sourceLocation) { rig in
            let bob = try await rig.user("bob")
            try await bob.createTopic("alerts")
            try await bob.registerWebhook(rig.webhooks.url(of: "phone"))
            let stream = try await EventStream(bob)
            try await body(rig, try await rig.user("mallory")) {
                let reply = try await rig.curl(bob, "/alerts", ["-d", "still served"])
                try await stream.waitForMessage(JSON.decode(PlainReply.self, from: Array(reply.utf8)).id)
                try await Wait.until("it is pushed") { rig.webhooks.bodies(at: "phone") == ["still served"] }
            }
        }
    }
}

/// Connections that each send some text, and never more.
@CoreActor
private final class Crowd {
    private(set) var endedCount = 0
    private var connections: [TCPConnection] = []

    init(_ count: Int, sending text: String, to address: HostPort, reads: Bool = true) async throws {
        let bytes = Array(text.utf8)
        for _ in 0..<count {
            try await withCheckedThrowingContinuation { (done: CheckedContinuation<Void, any Error>) in
                TCPConnection.connect(to: address, loop: CoreActor.loop, timeout: Wait.patience) { result in
                    done.resume(with: result.map { self.join($0, sending: bytes, reads: reads) })
                }
            }
        }
    }

    func leave() { for connection in connections { connection.close() } }

    private func join(_ connection: TCPConnection, sending bytes: [UInt8], reads: Bool) {
        connections.append(connection)
        connection.write(bytes)
        guard reads else { return }
        connection.startReading { _ in
        } onEnd: { _ in
            connection.close()
            self.endedCount += 1
        }
    }
}
