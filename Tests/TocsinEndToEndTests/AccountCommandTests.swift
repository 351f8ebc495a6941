import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct AccountCommandTests {
    @Test func theOperatorManagesUsersAndTheirTokens() async throws {
        try await Rig.run(nodes: 3) { rig in
            let (shell, anyone) = (Shell(operatorOf: rig), rig.nodes[2].client())
            // This is a line as Windows saves it. In UTF-16, one of the bytes of 上 is that of a line feed.
            let firstPassword = #"printf '上 password\r\nmore' | iconv -f UTF-8 -t UTF-16"#
            try await shell.run("\(firstPassword) | tocsin user add 'Ana María' --password-stdin")
            let session = anyone.with(token: try await anyone.logIn("ana maría", password: "上 password"))
            try await session.createTopic("alerts")
            try await session.createTopic("builds")
            try await shell.run("printf 'second password' | tocsin user password 'ana maría'")
            try await session.expectRefusal(401, "GET /api/v1/topics")
            _ = try await anyone.logIn("ana maría", password: "second password")

            let ana = anyone.with(
                token: try await shell.run("tocsin token create --user 'Ana María' 2>/dev/null")
                    .trimmingCharacters(in: .newlines))
            let own = Shell(rig, user: ana)
            let create = "tocsin token create --label ci --scope publish --topic alerts builds --expires 2h"
            let token = try #require(try await own.json(create, as: Token.self).first)
            let lifetime = try #require(token.expiresAt).milliseconds - token.createdAt.milliseconds
            #expect(token.scope == .publish && token.topics?.count == 2 && (7_100_000...7_300_000).contains(lifetime))
            let listed = try await shell.run("tocsin token list --user 'Ana María'")
            #expect(listed.contains(token.id) && !listed.contains("tk_"))
            try await shell.run("tocsin token revoke \(token.id) --user 'Ana María'")
            try await anyone.with(token: token.token).expectRefusal(401, "POST /alerts refused")
            #expect(try await !own.run("tocsin token").contains(token.id))

            try await shell.run("tocsin user disable 'Ana María'")
            #expect(try await shell.json("tocsin user list", as: User.self).map(\.disabled) == [true])
            #expect(try await ana.send("GET /api/v1/topics").status != 200)
            try await rig.nodes[0].stop()
            try await shell.run("tocsin user enable 'Ana María'")
            #expect(try await ana.topics().count == 2)

            try await shell.expectFailures(
                2,
                [
                    "tocsin user add bob --password secret": "--password-stdin", "tocsin user add": "user add NAME",
                    "tocsin user remove bob": "It has: list", "tocsin token create --user x --expires soon": "30d",
                    "tocsin token create --user x --scope all": "publish",
                    "tocsin token revoke tk_abc --user x": "Give its id",
                ])
            try await shell.expectFailures(
                1,
                [
                    "tocsin user password 'Ana María'": "no password", "tocsin user delete nobody": "nobody",
                ])
            try await shell.expectFailures(77, ["tocsin topics": "TOCSIN_TOKEN", "tocsin token create": "--user"])
            try await own.expectFailures(1, ["tocsin user list": "operator"])
        }
    }

    @Test func aUserSharesAndSetsUpTopics() async throws {
        try await Rig.run(nodes: 3) { rig in
            let (anaClient, benClient) = (try await rig.user("ana"), try await rig.user("ben"))
            let (ana, ben) = (Shell(rig, user: anaClient), Shell(rig, user: benClient))
            let create = "tocsin topics create 'ops/db 1' --retention 30d"
            let topic = try #require(try await ana.json(create, as: Topic.self).first)
            #expect(topic.name == "ops/db 1" && topic.retentionSeconds == 30 * 86400)
            try await ana.run("tocsin topics share 'ops/db 1' ben --role publisher")
            try await rig.admin.createUser("cy")
            try await ana.run("tocsin topics share 'ops/db 1' cy")
            let members = try await ana.json("tocsin topics members \(topic.id)", as: Member.self)
            #expect(members.first { $0.name == "ben" }?.role == .publisher)

            try await ana.run("tocsin topics set \(topic.id) --paging 5m --escalate 0:ana --escalate '10m:ben, cy'")
            let shown = try await ana.run("tocsin topics show \(topic.id)")
            #expect(
                shown.contains("from priority 4, every 5m") && shown.contains("after 0s ana; after 10m "), "\(shown)")
            let reset = "tocsin topics set \(topic.id) --paging off --escalate off --retention forever"
            let plain = try #require(try await ana.json(reset, as: Topic.self).first)
            #expect(plain.paging == nil && plain.escalation == nil && plain.retentionSeconds == 0)

            try await ben.run("tocsin topics subscribe \(topic.id) --alias db")
            try await ben.run("tocsin topics unsubscribe db")
            let seen = try await ben.json("tocsin topics", as: Topic.self)
            #expect(seen.map(\.alias) == ["db"] && seen.map(\.subscribed) == [false])
            try await ben.expectFailures(1, ["tocsin topics delete db": "403"])
            try await ben.expectFailures(
                2,
                [
                    "tocsin topics set db": "--retention",
                    "tocsin topics show ''": "TOPIC",
                    "tocsin topics set db --escalate ana": "5m:ben",
                    "tocsin topics set db --paging-for 1h": "--paging too",
                ])
            try await ana.run("tocsin topics unshare \(topic.id) ben")
            #expect(try await benClient.topics() == [])
            try await ana.run("tocsin topics delete 'ops/db 1'")
            #expect(try await anaClient.topics() == [])

            let label = "red\u{1B}[31m\u{9B}\u{202E}\nforged"
            try await anaClient.send("POST", "/api/v1/tokens", json: ["label": label]).requireSuccess()
            for output in [try await ana.run("tocsin token list"), try await ana.run("tocsin token list --json")] {
                #expect(!output.unicodeScalars.contains { [0x1B, 0x9B, 0x202E].contains($0.value) })
                #expect(output.contains("forged") && !output.contains("\nforged"))
            }
            #expect(try await ana.json("tocsin token list", as: Token.self).contains { $0.label == label })
        }
    }

    @Test func deletingAUserErasesTheirWordsFromEveryNodesFile() async throws {
        try await Rig.run(nodes: 3) { rig in
            let (leaver, stayer) = (try await rig.user("quillon"), try await rig.user("stayer"))
            try await leaver.perform("POST /marzipan Xylophone 🦓")
            try await stayer.perform("POST /alerts remains")
            let words = ["quillon", "marzipan", "Xylophone", "xylophone", "🦓"]
            for node in rig.nodes {
                try await node.waitUntilIndexed(2)
                #expect(node.wordsOnDisk(among: words) == words)
            }
            try await rig.nodes[0].kill()
            try await Shell(operatorOf: rig).run("tocsin user delete quillon")
            try await rig.cluster.start()

            for node in rig.nodes {
                try await node.waitUntilIndexed(1)
                try await Wait.until("\(node.name) has none of the words, but \(node.wordsOnDisk(among: words))") {
                    node.wordsOnDisk(among: words).isEmpty
                }
                #expect(try await stayer.on(node).bodies(filter: ["q": "remains"]) == ["remains"])
            }
        }
    }
}
