import Testing
import TocsinSettings

struct MonitoringSettingsTests {
    @Test(arguments: [
        ("--operator-topic cluster", "ops/cluster"), ("--influx-url db:8086", "http://"),
        ("--influx-url http://db.example/write", "?db=NAME"),
        ("--influx-url http://db.example/write?db=a&precision=s", "leave the precision out"),
        ("--influx-url http://db.example/write?db=a&u=me&p=\(Sandbox.secret)", "TOCSIN_INFLUX_TOKEN"),
        ("--heartbeat-url https://monitor.example/\(Sandbox.secret)", "TOCSIN_HEARTBEAT_URL"),
    ])
    func aMistakeIsExplainedWithoutItsSecret(flags: String, explanation: String) throws {
        let error = try Sandbox().error(flags)
        #expect(error.contains(explanation) && !error.contains(Sandbox.secret), "\(error)")
    }
}
