import Foundation
import Synchronization
import Testing
import TocsinLog

struct LoggerTests {
    private func lines(level: Logger.Level = .debug, format: Logger.Format, _ body: (Logger) -> Void) -> [String] {
        let lines = Mutex<[String]>([])
        body(Logger(level: level, format: format) { line in lines.withLock { $0.append(line) } })
        return lines.withLock { $0 }
    }

    @Test(arguments: zip(Logger.Level.allCases, [4, 3, 2, 1]))
    func aLevelIncludesThoseAboveIt(level: Logger.Level, count: Int) {
        let written = lines(level: level, format: .text) {
            $0.debug("d")
            $0.info("i")
            $0.warning("w")
            $0.error("e")
        }
        #expect(
            written.map { $0.dropFirst(25) } == ["DEBUG d\n", "INFO i\n", "WARNING w\n", "ERROR e\n"].suffix(count))
    }

    @Test func textQuotesOnlyTheValuesThatNeedIt() {
        let line = lines(format: .text) { $0.info("joined", ["peers": 2, "name": "a b", "zone": ""]) }[0]
        #expect(line.hasSuffix("Z INFO joined peers=2 name=\"a b\" zone=\"\"\n"))
    }

    @Test(arguments: Logger.Format.allCases)
    func aValueCanNeitherForgeALineNorDriveATerminal(format: Logger.Format) {
        let line = lines(format: format) { $0.info("seen", ["name": "a\nb\r\u{1B}[2J\u{85}\u{9B}\u{2028}\u{202E}"]) }[0]
        #expect(line.utf8.dropLast().allSatisfy { (0x20...0x7E).contains($0) })
    }

    @Test func aJSONLineDecodesToWhatWasLogged() throws {
        let value = "\"quoted\" \\ \n\u{0} é 🔔"
        let line = lines(format: .json) { $0.warning("say \"hi\"", ["value": value]) }[0]
        var fields = try JSONDecoder().decode([String: String].self, from: Data(line.utf8))
        #expect(fields.removeValue(forKey: "time")?.count == 24)
        #expect(fields == ["level": "warning", "message": "say \"hi\"", "value": value])
    }

    @Test func onlyAValueOverTheLimitIsCut() {
        let longest = String(repeating: "x", count: 1024)
        let line = lines(format: .text) { $0.info("m", ["a": longest, "b": longest + "y"]) }[0]
        #expect(line.hasSuffix(" a=\(longest) b=\"\(longest)…\"\n"))
    }
}
