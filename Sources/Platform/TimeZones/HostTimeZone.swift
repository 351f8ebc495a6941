import FoundationEssentials
import FoundationInternationalization
import TocsinModel

/// A time zone whose rules come from the host's tzdata, so that they agree with the host's cron and clock.
package struct HostTimeZone: Sendable {
    private enum Source {
        case file(ZoneFile)
        case foundation(TimeZone)
    }

    /// Abbreviations that ICU takes for zones. Most are ambiguous, and `BST` is not even Britain's.
    static let icuAliases = [
        "ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
        "ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
        "CAT": "Africa/Maputo", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
        "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis",
        "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
        "NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
        "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
    ]

    /// The name to store, spelled as tzdata spells it.
    package let name: String
    private let source: Source

    /// Reads a request's `timeZone`: an IANA name, in any case.
    package init(field text: String, in database: ZoneDatabase = .host) throws(Problem) {
        let name = Self.trimmed(text)
        if let file = database.file(named: name) {
            self.init(name: file.name, source: .file(file))
        } else if name.uppercased() == "UTC" {
            self.init(name: "UTC", source: .foundation(.gmt))
        } else {
            let cure = database.isInstalled ? "" : " This server has no time zones: install the package tzdata on it."
            throw .invalid("field", "\"timeZone\" must be an IANA name, such as Europe/Berlin or UTC." + cure)
        }
    }

    /// Reads a name that some node has accepted. That node may have had other tzdata, or have been a release that took
    /// whatever ICU knows, such as `PST` or `GMT+2`. Such a name keeps the meaning that it had.
    package init(stored text: String, in database: ZoneDatabase = .host) throws(Problem) {
        let name = Self.trimmed(text)
        if let file = database.file(named: Self.icuAliases[name] ?? name) {
            self.init(name: name, source: .file(file))
        } else if let zone = TimeZone(identifier: name) {
            self.init(name: name, source: .foundation(zone))
        } else {
            try self.init(field: name, in: database)
        }
    }

    private init(name: String, source: Source) {
        self.name = name
        self.source = source
    }

    /// How many seconds the zone's clocks are ahead of UTC, at a time in seconds since 1970.
    package func offset(at seconds: Int64) -> Int64 {
        switch source {
        case .file(let file): file.rules.offset(at: seconds)
        case .foundation(let zone): Int64(zone.secondsFromGMT(for: Date(timeIntervalSince1970: Double(seconds))))
        }
    }

    private static func trimmed(_ text: String) -> String {
        guard text.utf8.count <= 64 else { return "" }
        return text.split(whereSeparator: \.isWhitespace).joined(separator: " ")
    }
}
