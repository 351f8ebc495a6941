import Foundation
import Testing
import TocsinModel

@testable import TocsinTimeZones

struct HostTimeZoneTests {
    /// Noon UTC on 15 January and 15 July 2027.
    private static let winter: Int64 = 1_800_014_400
    private static let summer: Int64 = 1_815_652_800

    @Test(arguments: [
        ("europe/berlin", "Europe/Berlin"), (" AMERICA/NEW_YORK ", "America/New_York"), ("utc", "UTC"),
        ("asia/calcutta", "Asia/Calcutta"),
    ])
    func aNameIsUnderstoodInAnyCase(typed: String, name: String) throws {
        #expect(try HostTimeZone(field: typed).name == name)
    }

    @Test(arguments: [
        "BST", "PST", "GMT+2", "", "Europe", "Europe//Berlin", "../zoneinfo/UTC", "/etc/localtime", "localtime",
        "right/UTC", "tzdata.zi", "Mars/Olympus",
    ])
    func whatIsNoZoneIsRefused(name: String) {
        #expect(throws: Problem.self) { try HostTimeZone(field: name) }
    }

    @Test func aNameThatAnEarlierReleaseStoredKeepsItsMeaning() throws {
        for name in Array(HostTimeZone.icuAliases.keys) + ["GMT+2", "GMT-03:30", "UTC+5", "SystemV/EST5", "US/Pacific"]
        {
            let then = try #require(TimeZone(identifier: name), "\(name)")
            // In 2022, for which every tzdata agrees.
            for time: Int64 in [1_642_248_000, 1_657_886_400] {
                let offset = then.secondsFromGMT(for: Date(timeIntervalSince1970: Double(time)))
                #expect(try HostTimeZone(stored: name).offset(at: time) == Int64(offset), "\(name)")
            }
        }
    }

    @Test func theRulesAreTheHostsAndFollowAnUpdate() throws {
        try withDatabase { folder, database in
            let path = folder.appending(path: "America/Vancouver")
            try Self.file(rule: "PST8PDT,M3.2.0,M11.1.0").write(to: path)
            let zone = try HostTimeZone(field: "America/Vancouver", in: database)
            #expect([zone.offset(at: Self.winter), zone.offset(at: Self.summer)] == [-28_800, -25_200])
            try Self.file(rule: "MST7").write(to: path)
            #expect(zone.offset(at: Self.winter) == -25_200)
            try FileManager.default.removeItem(at: path)
            #expect(zone.offset(at: Self.winter) == -25_200)
        }
    }

    @Test func aFormerNameNeedsNoFileOfItsOwn() throws {
        try withDatabase { folder, database in
            try Self.file(rule: "MST7").write(to: folder.appending(path: "America/Vancouver"))
            try Data("L America/Vancouver Canada/Pacific\n".utf8).write(to: folder.appending(path: "tzdata.zi"))
            let zone = try HostTimeZone(field: "canada/pacific", in: database)
            #expect(zone.name == "Canada/Pacific" && zone.offset(at: Self.winter) == -25_200)
        }
    }

    @Test func withoutTzdataStoredNamesWorkAndNewOnesAreToldWhy() throws {
        try withDatabase { _, database in
            let stored = try HostTimeZone(stored: "Asia/Tokyo", in: database)
            let universal = try HostTimeZone(field: "UTC", in: database)
            #expect(stored.offset(at: 0) == 32_400 && universal.offset(at: 0) == 0)
            let problem = #expect(throws: Problem.self) { try HostTimeZone(field: "Asia/Tokyo", in: database) }
            #expect(problem?.detail.contains("tzdata") == true)
        }
    }

    /// The files list changes up to 2037 at most, so 2040 tests the yearly rule.
    @Test(arguments: [
        "Europe/Berlin", "Europe/Dublin", "America/Nuuk", "America/Santiago", "Australia/Lord_Howe", "Pacific/Chatham",
        "Asia/Jerusalem", "Asia/Kathmandu", "Africa/Casablanca",
    ])
    func everyChangeComesAtTheSecondThatTheCLibraryGives(name: String) throws {
        let zone = try HostTimeZone(field: name)
        let listing = Process()
        let pipe = Pipe()
        listing.executableURL = URL(filePath: "/usr/bin/zdump")
        listing.arguments = ["-V", "-c", "1985,2045", name]
        listing.standardOutput = pipe
        try listing.run()
        let lines = String(decoding: pipe.fileHandleForReading.readDataToEndOfFile(), as: UTF8.self)
            .split(separator: "\n")
        try #require(!lines.isEmpty)
        let months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
        for line in lines {
            // Such as: Europe/Berlin  Sun Mar 31 00:59:59 1985 UT = Sun Mar 31 01:59:59 1985 CET isdst=0 gmtoff=3600
            let words = line.split(separator: " ").map(String.init)
            let month = try #require(months.firstIndex(of: words[2])) + 1
            let date = "\(words[5])-\("0\(month)".suffix(2))-\("0\(words[3])".suffix(2))T\(words[4])Z"
            let time = try #require(Timestamp(parsing: date)).milliseconds / 1000
            #expect("gmtoff=\(zone.offset(at: time))" == words.last, "\(line)")
        }
    }

    @Test func aFileThatIsCutShortIsNoZone() {
        let file = Array(Self.file(rule: ""))
        #expect(ZoneRules(file: file) != nil)
        #expect((0..<file.count - 2).allSatisfy { ZoneRules(file: Array(file.prefix($0))) == nil })
    }

    /// A file with one type of time, no changes and a yearly rule.
    private static func file(rule: String) -> Data {
        let counts: [UInt8] = [0, 0, 0, 0, 1, 1].flatMap { [0, 0, 0, $0] }
        var block = Array("TZif2".utf8)
        block += [UInt8](repeating: 0, count: 15)
        block += counts
        block += [UInt8](repeating: 0, count: 7)
        return Data(block + block + Array("\n\(rule)\n".utf8))
    }

    private func withDatabase(_ body: (URL, ZoneDatabase) throws -> Void) throws {
        let folder = FileManager.default.temporaryDirectory.appending(path: "tocsin-zones-\(UUID())")
        try FileManager.default.createDirectory(
            at: folder.appending(path: "America"), withIntermediateDirectories: true)
        defer { try? FileManager.default.removeItem(at: folder) }
        try body(folder, ZoneDatabase(folder: folder.path, rereadInterval: .zero))
    }
}
