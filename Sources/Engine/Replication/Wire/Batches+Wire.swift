// What fetched batches say of the records that they lack. It comes at the end of a frame, where 1.0.0 ignores it, and
// is left out when there is nothing to say.
extension [Batch] {
    package func writeAbsences(to writer: inout ByteWriter) {
        guard contains(where: { !$0.expiredByScope.isEmpty || !$0.damaged.isEmpty }) else { return }
        for batch in self {
            writer.write(number: batch.expiredByScope.count)
            for (scope, sequence) in batch.expiredByScope.sorted(by: { $0.key < $1.key }) {
                writer.write(scope)
                writer.write(number: sequence)
            }
            writer.write(number: batch.damaged.count)
            for record in batch.damaged {
                writer.write(number: record.dot.sequence)
                writer.write(optional: record.label)
            }
        }
    }

    package mutating func readAbsences(from reader: inout ByteReader) throws(WireError) {
        guard !reader.isAtEnd else { return }
        for index in indices {
            for _ in 0..<(try reader.count()) {
                let scope: Scope = try reader.read()
                self[index].expiredByScope[scope] = try self[index].readSequence(from: &reader)
            }
            for _ in 0..<(try reader.count()) {
                let dot = Dot(self[index].lane.origin, try self[index].readSequence(from: &reader))
                self[index].damaged.append(
                    DamagedRecord(dot: dot, label: try reader.optional(DamagedRecord.Label.self)))
            }
        }
    }
}

extension Batch {
    fileprivate func readSequence(from reader: inout ByteReader) throws(WireError) -> Int64 {
        let sequence = try reader.number()
        guard sequence > after, sequence <= through else { throw WireError("an absent record is outside its batch") }
        return sequence
    }
}

extension DamagedRecord.Label: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(scope: try reader.read(), kind: try reader.read(), stamp: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(scope)
        writer.write(kind)
        writer.write(stamp)
    }
}
