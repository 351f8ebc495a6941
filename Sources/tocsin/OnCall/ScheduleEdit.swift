import Foundation
import TocsinKit
import TocsinModel
import TocsinTimeZones
import TocsinUnicode

extension Option {
    static let layer = Option("layer", "N", "The layer that is meant, from 1. A later one wins (1)")
    fileprivate static let users = Option("users", "A,B", "Who take turns, in order")
    fileprivate static let start = Option("start", "TIME", "When the first of them begins (last Monday at 09:00)")
    fileprivate static let every = Option("every", "7d", "The length of a turn (7d)")
    fileprivate static let only = Option("only", "HOURS|off", "Cover only these hours, as in \"mon-fri 09:00-17:00\"")
}

/// Reads a change to one layer of a schedule from options. What they do not name stays as it is.
struct ScheduleEdit {
    private static let layerOptions: [Option] = [.users, .start, .every, .only]
    private static let day: Int64 = 86_400_000
    static let options = layerOptions + [.timeZone, .layer]
    static let fields: [String: Option] = [
        "users": .users, "start": .start, "every": .every, "only": .only, "timeZone": .timeZone,
    ]

    let call: Invocation
    var now = Timestamp.now

    /// - Parameter old: Nil for a new schedule.
    func applied(to old: ScheduleSettings?) throws -> ScheduleSettings {
        var settings = old ?? ScheduleSettings(timeZone: TimeZone.current.identifier, layers: [])
        settings.timeZone = call[.timeZone] ?? settings.timeZone
        let index = (try call.number(.layer, in: 1...settings.layers.count + 1) ?? 1) - 1
        if index == settings.layers.count {
            guard call.has(.users) else { throw CommandError.usage("say who takes turns, as in --users ana,ben.") }
            settings.layers.append(
                .init(users: [], start: try localTime("mon 09:00", in: settings.timeZone), every: "7d"))
        } else if !(Self.layerOptions + [.timeZone]).contains(where: call.has) {
            throw CommandError.usage("give --users, --start, --every, --only or --time-zone.")
        }
        if call.has(.users) { settings.layers[index].users = call.all(.users).flatMap(Self.items) }
        if let text = call[.start] { settings.layers[index].start = try localTime(text, in: settings.timeZone) }
        if let text = call[.every] { settings.layers[index].every = text }
        if call.has(.only) {
            settings.layers[index].only =
                call[.only]?.lowercased() == "off" ? nil : try call.all(.only).map(Self.window)
        }
        return settings
    }

    /// A window as `--only` takes it.
    static func text(of window: ScheduleSettings.Window) -> String {
        let hours = window.from == nil && window.to == nil ? nil : "\(window.from ?? "00:00")-\(window.to ?? "24:00")"
        return [window.days?.joined(separator: ","), hours].compactMap(\.self).joined(separator: " ")
    }

    private static func items(_ list: String) -> [String] {
        list.split(separator: ",").map { String($0).withoutOuterSpaces }.filter { !$0.isEmpty }
    }

    /// Days, hours, or both. A dash may have been made a long one by wherever the text was copied from.
    private static func window(_ typed: String) throws -> ScheduleSettings.Window {
        let text = typed.replacingOccurrences(of: "–", with: "-")
        let days = text.prefix { !$0.isNumber }
        let names = days.replacingOccurrences(of: " - ", with: "-").split { $0 == "," || $0 == " " }.map(String.init)
        let times = text[days.endIndex...].split(separator: "-").map { String($0).withoutOuterSpaces }
        guard times.count == 2 || (times.isEmpty && !names.isEmpty) else {
            throw CommandError.usage("--only needs days, hours or both, such as \"mon-fri 09:00-17:00\" or sat,sun.")
        }
        return ScheduleSettings.Window(days: names.isEmpty ? nil : names, from: times.first, to: times.last)
    }

    /// A weekday or a time of day means the last such, so that the rotation is running.
    private func localTime(_ typed: String, in zoneName: String) throws -> String {
        let text = typed.withoutOuterSpaces
        if text.utf8.count == 16, let date = Timestamp(parsing: text + ":00Z") {
            return String(date.description.prefix(16))
        }
        guard let zone = TimeZone(identifier: (try? HostTimeZone(field: zoneName))?.name ?? zoneName) else {
            throw CommandError.usage("--time-zone must be an IANA name, such as Europe/Berlin or UTC.")
        }
        let clock = TypedTime(now: now, zone: zone)
        // Where the text is a time of day, a day back is enough. A weekday may need a week.
        var time = try clock.parse(text, for: .start, after: Timestamp(milliseconds: now.milliseconds - Self.day))
        if time > now {
            time = try clock.parse(text, for: .start, after: Timestamp(milliseconds: now.milliseconds - 7 * Self.day))
        }
        let offset = zone.secondsFromGMT(for: Date(timeIntervalSince1970: Double(time.milliseconds) / 1000))
        return String(Timestamp(milliseconds: time.milliseconds + Int64(offset) * 1000).description.prefix(16))
    }
}
