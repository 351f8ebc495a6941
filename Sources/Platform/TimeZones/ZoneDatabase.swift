import FoundationEssentials
import Synchronization

/// A folder of compiled tzdata, with a file for each zone.
package final class ZoneDatabase: Sendable {
    package static let host = ZoneDatabase(
        folder: ProcessInfo.processInfo.environment["TZDIR"].flatMap { $0.isEmpty ? nil : $0 } ?? "/usr/share/zoneinfo")

    /// These are in the folder, and name no place: other encodings of the zones, and settings of the host.
    private static let otherEntries: Set<Substring> = ["posix", "right", "localtime", "posixrules", "factory"]

    private let folder: String
    private let rereadInterval: Duration
    /// By name in lower case. It holds only zones that exist, so the folder bounds it.
    private let files = Mutex<[String: ZoneFile]>([:])
    private let links = Mutex<[String: (name: String, target: String)]?>(nil)

    /// A zone's file is read again after `rereadInterval`, so an update of tzdata needs no restart.
    init(folder: String, rereadInterval: Duration = .seconds(60)) {
        self.folder = folder
        self.rereadInterval = rereadInterval
    }

    var isInstalled: Bool { file(named: "Etc/UTC") != nil }

    /// The name may be in any case.
    func file(named name: String) -> ZoneFile? {
        let key = name.lowercased()
        if let known = files.withLock({ $0[key] }) { return known }
        guard let found = spelling(of: key).map({ (name: $0, target: $0) }) ?? link(named: key),
            let file = ZoneFile(name: found.name, path: "\(folder)/\(found.target)", rereadInterval: rereadInterval)
        else { return nil }
        files.withLock { $0[key] = file }
        return file
    }

    /// Each part of the name must be an entry of the folder before it, so no name leads out of the database.
    private func spelling(of key: String) -> String? {
        var parts: [String] = []
        for part in key.split(separator: "/", omittingEmptySubsequences: false) {
            let path = ([folder] + parts).joined(separator: "/")
            guard !Self.otherEntries.contains(part),
                let entries = try? FileManager.default.contentsOfDirectory(atPath: path),
                let entry = entries.first(where: { $0.lowercased() == part })
            else { return nil }
            parts.append(entry)
        }
        return parts.joined(separator: "/")
    }

    /// Some systems package the files of former names apart, though browsers still send the likes of `Asia/Calcutta`.
    /// The source text lists them all, as `L TARGET NAME`.
    private func link(named key: String) -> (name: String, target: String)? {
        if let known = links.withLock({ $0 }) { return known[key] }
        var listed: [String: (name: String, target: String)] = [:]
        let source = FileManager.default.contents(atPath: "\(folder)/tzdata.zi") ?? Data()
        for line in Array(source).split(separator: UInt8(ascii: "\n")) where line.first == UInt8(ascii: "L") {
            let words = String(decoding: line, as: UTF8.self).split(separator: " ").map(String.init)
            if words.count == 3 { listed[words[2].lowercased()] = (words[2], words[1]) }
        }
        let found = listed
        links.withLock { $0 = found }
        return found[key]
    }
}

/// One zone's file, and the rules that it held when it was last read.
final class ZoneFile: Sendable {
    let name: String
    private let path: String
    private let rereadInterval: Duration
    private let latest: Mutex<(rules: ZoneRules, readAt: ContinuousClock.Instant)>

    init?(name: String, path: String, rereadInterval: Duration) {
        guard let rules = Self.read(path) else { return nil }
        self.name = name
        self.path = path
        self.rereadInterval = rereadInterval
        latest = Mutex((rules, .now))
    }

    /// While the file is missing or unreadable, the last rules stay.
    var rules: ZoneRules {
        latest.withLock { latest in
            if latest.readAt.duration(to: .now) >= rereadInterval { latest = (Self.read(path) ?? latest.rules, .now) }
            return latest.rules
        }
    }

    private static func read(_ path: String) -> ZoneRules? {
        FileManager.default.contents(atPath: path).flatMap { ZoneRules(file: Array($0)) }
    }
}
