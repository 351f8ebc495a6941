import TocsinCrypto
import TocsinRecords
import TocsinReplication

extension MetricBatch {
    /// A record ends at the first summary that takes it past this size.
    static let recordByteLimit = 256 << 10

    private struct Place: Hashable {
        let measurement: String
        let minute: UnixMilliseconds
        let isTimed: Bool
    }

    /// Records that are named after the batch's hash, so that the same batch makes the same ones on any node.
    ///
    /// - Parameters:
    ///   - admitted: For each series.
    ///   - repeatKey: Tells equal batches apart. Without one, points that have no timestamp get a random name.
    func writes(for user: UserID, admitted: [Bool], repeatKey: [UInt8]?) -> [RecordWrite] {
        let hash = derivedHash("batch", SHA256.hash(text), Array(String(precision.nanoseconds).utf8), repeatKey ?? [])
        let salt = repeatKey ?? SecureRandom.bytes(16)
        let names = [true: hash, false: derivedHash("untimed", hash, salt)].mapValues {
            Base62.digits(from: $0, count: 15)
        }
        var measurements: [String: MeasurementID] = [:]
        var writes: [RecordWrite] = []
        let places = Dictionary(grouping: summaries.indices) { index in
            let cell = summaries[index].cell
            return Place(measurement: series[cell.series].name.measurement, minute: cell.minute, isTimed: cell.isTimed)
        }
        for (place, indices) in places {
            let measurement = measurements[place.measurement] ?? MeasurementID(place.measurement, of: user)
            measurements[place.measurement] = measurement
            for (part, value) in values(of: indices, admitted: admitted).enumerated() where !value.isEmpty {
                let name = SummariesName(
                    minutesSince1970: place.minute / MetricLimits.minute, batch: names[place.isTimed] ?? "", part: part)
                writes.append(
                    Kinds.summaries.key(measurement, name).write(
                        value, at: SummaryEntry.stamp(ofMinute: place.minute),
                        expiry: place.minute + MetricLimits.retentionMilliseconds))
            }
        }
        return writes.sorted { $0.address < $1.address }
    }

    /// The points as text for another server, in nanoseconds, each tagged with its user.
    func lines(admitted: [Bool], of user: String) -> [UInt8] {
        // InfluxDB keeps one point for a series and a time, so those without a time are a nanosecond apart.
        var lines = [UInt8]()
        var time = now * 1_000_000
        forEachPoint(admitted: admitted) { point in
            lines += text[point.measurementRange]
            lines += ",\(Self.userTag.string)=\(user)".utf8
            lines += text[point.contentRange]
            lines += " \(point.nanoseconds ?? time)\n".utf8
            time += 1
        }
        return lines
    }

    /// Which part a summary is in does not depend on what was admitted, which can differ between two sendings.
    private func values(of indices: [Int], admitted: [Bool]) -> [[UInt8]] {
        var values = [[UInt8]]()
        var size = Self.recordByteLimit
        for (cell, summary) in indices.lazy.map({ summaries[$0] }) {
            let name = series[cell.series].name
            let entry = SummaryEntry(tags: name.tags, field: name.field, summary: summary.wireBytes).wireBytes
            if size >= Self.recordByteLimit {
                values.append([])
                size = 0
            }
            size += entry.count
            if admitted[cell.series] { values[values.count - 1] += entry }
        }
        return values
    }
}
