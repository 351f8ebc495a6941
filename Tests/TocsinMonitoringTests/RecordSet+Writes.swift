import TocsinLog
import TocsinReplication

@testable import TocsinRecords

extension RecordSet {
    init(_ writes: [RecordWrite]) {
        self.init(
            writes.map { Record($0.draft, dot: Dot(Origin(rawValue: 1), 1)) },
            decoder: RowDecoder(logger: Logger(level: .error, format: .text) { _ in }))
    }
}
