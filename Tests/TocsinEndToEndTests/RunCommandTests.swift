import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@CoreActor
struct RunCommandTests {
    @Test func aJobsEndIsReportedThroughTheFirstNodeThatAnswers() async throws {
        try await Rig.run { rig in
            let (alice, unused) = (try await rig.user(), try PortLease())
            try await alice.createTopic("alerts")
            let url = try #require(await alice.saveCheck().pingUrl)
            let token = try await alice.createToken(scope: .publish, topics: ["alerts"]).token ?? ""
            let (exit, output) = try await rig.execute(
                Rig.binary, ["run", "backup", "--", "sh", "-c", #"echo "$1" >&2; exit 7"#, "sh", "--help $HOME"],
                environment: ["TOCSIN_URL": "http://\(unused.address),\(alice.url)", "TOCSIN_TOKEN": token])
            let ping = try #require(await alice.check().lastPing)
            #expect(exit == .code(7) && output == "--help $HOME\n")
            #expect(ping.exitStatus == 7 && ping.output == output && ping.durationSeconds != nil)
            try await alice.waitForTitles(["backup failed"])

            #expect(try await rig.execute(Rig.binary, ["run", url, "--", "seq", "100000"]).exit == .code(0))
            #expect(try await alice.check().lastPing?.output.hasSuffix("\n99999\n100000\n") == true)
            try await alice.waitForTitles(["backup failed", "backup is up"])
        }
    }

    @Test(arguments: [
        ("seq 9 >/dev/full; echo $?", "No space left on device\n1\n"),
        ("sh -c 'echo a; echo b >&2; echo c' 2>&1", "a\nb\nc\n"),
        (#"printf %s "$(printf '\351')" | od -An -tx1"#, " e9\n"), ("./script", "no first line\n"),
        ("sh -c '(read -r _ <fifo; echo late) &' | { echo >fifo; cat; }", "late\n"),
    ])
    func aJobBehavesAsItWouldAlone(job: String, ending: String) async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let url = try #require(await alice.saveCheck().pingUrl)
            let setUp = "cd \(rig.cluster.folder); mkfifo fifo; echo echo no first line >script; chmod +x script"
            let output = try await rig.execute("sh", ["-c", "\(setUp); \(Rig.binary) run \(url) -- \(job)"]).output
            #expect(output.hasSuffix(ending))
        }
    }

    @Test func aSignalReachesTheJobAndIsReported() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let url = try #require(await alice.saveCheck().pingUrl)
            let job = try ChildProcess(Rig.binary, ["run", url, "--", "sleep", "600"], logFile: rig.newPath())
            try await Wait.until("the start is reported") { try await alice.check().startedAt != nil }
            job.send(.terminate)
            #expect(try await job.waitForExit() == .code(143))
            #expect(try await alice.check().lastPing?.exitStatus == 143)
        }
    }

    @Test(arguments: [(["true"], 0), (["sh", "-c", "exit 42"], 42), (["no-such-program"], 127), (["/dev/null"], 126)])
    func withoutAServerItStillExitsAsTheJobDid(command: [String], status: Int) async throws {
        try await Rig.run(nodes: 0) { rig in
            let unused = try PortLease()
            let (exit, output) = try await rig.execute(
                Rig.binary, ["run", "http://\(unused.address)/ping/s3cret", "--"] + command)
            #expect(exit == .code(Int32(status)) && output.contains("was not reported") && !output.contains("s3cret"))
        }
    }
}
