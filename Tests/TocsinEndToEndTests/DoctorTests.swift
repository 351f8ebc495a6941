import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@CoreActor
struct DoctorTests {
    @Test(arguments: [("credentials", nil), ("revoked", "may be revoked"), ("otherProject", "Check the project")])
    func googlesVerdictOnTheAccountIsExplained(credentials: String, cure: String?) async throws {
        try await PushStage.run(.fcm, credentials: credentials) { stage in
            let (exit, output) = try await stage.rig.tocsin("doctor")
            #expect(exit == .code(cure == nil ? 0 : 1) && output.contains(cure ?? "Google takes"), "\(output)")
            #expect(try stage.requests(to: "settings-check").allSatisfy { $0.holds(#""validate_only":true"#) })
        }
    }

    @Test(arguments: [true, false]) func applesVerdictOnTheKeyAndOnATestPushIsExplained(isKeyRight: Bool) async throws {
        try await APNsRig.run(changes: { isKeyRight ? [:] : ["--apns-key-file": $0["otherKeyFile"]] }) { apns in
            let device = try await apns.register(1)
            try apns.script(
                0, .init(status: 400, reason: "BadDeviceToken"), .init(status: 400, reason: "BadDeviceToken"))
            let (exit, output) = try await apns.rig.tocsin("doctor", "--user", "alice", "--device", device.id)
            #expect(exit == .code(isKeyRight ? 0 : 1), "\(output)")
            let expected =
                isKeyRight
                ? ["Apple takes the key in production and the sandbox", "accepted the push"] : ["--apns-key-id"]
            #expect(expected.allSatisfy(output.contains), "\(output)")
        }
    }
}
