import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct SearchTests {
    private static let bodies = [
        "Disk full on db-01: /var/log is at 98%", "数据库磁盘已满", "ดิสก์เต็มแล้ว", "Café Straße in ŁÓDŹ", "deploy done 🚀 ⚠️",
        "ｻｰﾊﾞｰ障害", "Ошибка: всё упало", "said \"NEAR(a b)\" * twice\0over", "full  disk\non db-02", "서버 장애",
    ]

    private static let matches: [(query: String, bodies: [Int])] = [
        ("DISK full", [0, 8]), ("\"disk full\"", [0]), ("“full disk on”", [8]), ("db-01", [0]), ("/var/log", [0]),
        ("db", [0, 8]), ("%", [0]), ("dep*", [4]), ("磁盘", [1]), ("满", [1]), ("盘磁", []), ("เต็ม", [2]), ("cafe", [3]),
        ("CAFE\u{301}", [3]), ("STRASSE lodz", [3]), ("🚀", [4]), ("⚠", [4]), ("サーバー", [5]), ("ОШИБКА все", [6]),
        ("장애", [9]), ("NEAR(", [7]), ("\"", [7]), ("*", [7]), ("-", [0, 8]), ("twice\0over", [7]), ("_", []),
        ("disk OR 磁盘", []), ("'; DROP TABLE records; --", []), ("terms:disk", []), ("^{}\\", []), ("scope", []),
        ("headline", [3]), ("urgent", [4]), ("topicId", []), (" \0 ", Array(0..<10)),
        ((0..<500).map { "w\($0)" }.joined(separator: " "), []),
    ]

    @Test func anyTextIsFoundBeforeAndAfterItIsIndexedAndAfterACrash() async throws {
        try await Rig.run { rig in
            let (alice, node) = (try await rig.user(), rig.nodes[0])
            try await alice.createTopic("alerts")
            for (index, body) in Self.bodies.enumerated() {
                var draft = MessageDraft(body: body)
                if index == 3 { draft.title = "Headline" }
                if index == 4 { draft.tags = ["ops", "Urgent"] }
                _ = try await alice.publish(draft, to: "alerts")
                #expect(try await alice.bodies(filter: ["q": body]) == [body])
            }
            for isIndexed in [false, true] {
                if isIndexed {
                    try await node.kill()
                    try await rig.cluster.start()
                    try await node.waitUntilIndexed(10)
                }
                for (query, expected) in Self.matches {
                    let found = try await alice.bodies(filter: ["q": query, "order": "asc"])
                    #expect(found == expected.map { Self.bodies[$0] }, "\(query.prefix(40))")
                }
            }
        }
    }

    @Test func oneSearchCoversWhatTheCallerSeesOnAnyNode() async throws {
        try await Rig.run(nodes: 3, arguments: ["--replicas", "1"]) { rig in
            let users = try await rig.users(4)
            let reader = users[0].client
            try await reader.createTopic("second")
            var topics = [(reader, "alerts"), (reader, "second")]
            for (_, owner) in users[1...2] {
                try await owner.perform(#"PUT /api/v1/topics/alerts/members/user0 {"role":"reader"}"#)
                topics.append((owner, "alerts"))
            }
            var sent: [Message] = []
            for index in 0..<14 {
                let (owner, topic) = topics[index * index % 7 % 4]
                sent.append(try await owner.publish("needle \(index)", to: topic))
            }
            try await users[3].client.publish("needle of a stranger")

            let all = try await search(reader, "q=needle&order=asc")
            #expect(all.map(\.id).sorted() == sent.map(\.id).sorted())
            #expect(all.map(\.createdAt) == all.map(\.createdAt).sorted())
            for node in rig.nodes {
                #expect(try await search(reader.on(node), "q=needle&limit=3") == all.reversed())
                #expect(try await search(reader.on(node), "q=needle&limit=1&order=asc") == all)
            }
            #expect(try await search(reader, "limit=5").count == 17)
            #expect(try await search(reader, "q=needle&type=1") == [])

            let limited = reader.with(token: try await reader.createToken(scope: .read, topics: ["second"]).token)
            #expect(try await search(limited, "q=needle&order=asc") == reader.messages(in: "second"))
            try await reader.with(token: reader.createToken(scope: .publish).token)
                .expectRefusal(403, "GET /api/v1/messages?q=needle")
            try await reader.expectRefusal(400, "GET /api/v1/messages?q=needle&page=x")

            try await users[1].client.perform("DELETE /api/v1/topics/alerts/members/user0")
            let withdrawn = try await users[1].client.messages(in: "alerts")
            #expect(try await search(reader, "q=needle&order=asc") == all.filter { !withdrawn.contains($0) })
        }
    }

    @Test(arguments: [false, true]) func aRestoredNodeFindsItsMessages(isNodeBackup: Bool) async throws {
        try await Rig.run { rig in
            let (alice, node, path) = (try await rig.user(), rig.nodes[0], rig.newPath())
            try await alice.perform("POST /alerts saved needle")
            try await node.waitUntilIndexed(1)
            let backup =
                isNodeBackup
                ? try await rig.tocsin("backup", path, "--data", node.dataFolder) : try await rig.tocsin("backup", path)
            try #require(backup.exit == .code(0), "\(backup.output)")
            try await alice.perform("POST /alerts lost needle")
            try await node.stop()
            try node.wipe()
            let restore = try await rig.tocsin("restore", path, "--data", node.dataFolder)
            try #require(restore.exit == .code(0), "\(restore.output)")
            try await rig.cluster.start()

            try await alice.perform("POST /alerts new needle")
            try await node.waitUntilIndexed(2)
            #expect(try await alice.bodies(filter: ["q": "needle"]) == ["new needle", "saved needle"])
        }
    }

    private func search(_ client: APIClient, _ query: String) async throws -> [Message] {
        var (found, next) = ([Message](), "")
        while true {
            let page: Page<Message> = try await client.send("GET /api/v1/messages?\(query)&page=\(next)").decoded()
            found += page.items
            guard let token = page.next else { return found }
            next = token
        }
    }
}
