extension Partition: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        guard let partition = Partition(index: try reader.number()) else { throw WireError("no such partition") }
        self = partition
    }

    package func write(to writer: inout ByteWriter) { writer.write(number: index) }
}

extension Origin: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(rawValue: Int64(bitPattern: try reader.word()))
    }

    package func write(to writer: inout ByteWriter) { writer.write(word: UInt64(bitPattern: rawValue)) }
}

extension Stamp: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(rawValue: Int64(bitPattern: try reader.word()))
    }

    package func write(to writer: inout ByteWriter) { writer.write(word: UInt64(bitPattern: rawValue)) }
}

extension NodeName: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        guard let name = NodeName(try reader.text()) else { throw WireError("a node's name is not valid") }
        self = name
    }

    package func write(to writer: inout ByteWriter) { writer.write(description) }
}

extension Scope: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(high: try reader.word(), low: try reader.word())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(word: high)
        writer.write(word: low)
    }
}

extension Lane: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self.init(try reader.read(), try reader.read()) }

    package func write(to writer: inout ByteWriter) {
        writer.write(partition)
        writer.write(origin)
    }
}

extension Dot: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self.init(try reader.read(), try reader.number()) }

    package func write(to writer: inout ByteWriter) {
        writer.write(origin)
        writer.write(number: sequence)
    }
}

extension Heads: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self.init(try [Dot](from: &reader)) }
    package func write(to writer: inout ByteWriter) { writer.write(dots) }
}

extension RecordKind: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self.init(rawValue: try reader.byte()) }
    package func write(to writer: inout ByteWriter) { writer.write(byte: rawValue) }
}

extension RecordKey: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), try reader.read(), try reader.text())
        guard Self.isValid(name: name) else { throw WireError("a record's name is not valid") }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(kind)
        writer.write(scope)
        writer.write(name)
    }
}

extension Version: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(stamp: try reader.read(), dot: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(stamp)
        writer.write(dot)
    }
}

extension Draft: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        let key: RecordKey = try reader.read()
        let stamp: Stamp = try reader.read()
        let expiry = try reader.number()
        self.init(key: key, stamp: stamp, expiry: expiry == 0 ? nil : expiry, value: try reader.blob())
        guard value.count <= Self.valueByteLimit else { throw WireError("a record is too large") }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(key)
        writer.write(stamp)
        writer.write(number: expiry ?? 0)
        writer.write(blob: value)
    }
}

extension Record: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), dot: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(draft)
        writer.write(dot)
    }
}

extension StoredRecord: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), rivals: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(record)
        writer.write(rivals)
    }
}

extension Batch: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            lane: try reader.read(), after: try reader.number(), through: try reader.number(), records: [],
            expiredThrough: try reader.number())
        guard after <= through, expiredThrough <= through else { throw WireError("a batch's range is not valid") }
        var previous = after
        for _ in 0..<(try reader.count()) {
            let sequence = try reader.number()
            guard sequence > previous, sequence <= through else { throw WireError("a batch is out of order") }
            records.append(Record(try reader.read(), dot: Dot(lane.origin, sequence)))
            previous = sequence
        }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(lane)
        writer.write(number: after)
        writer.write(number: through)
        writer.write(number: expiredThrough)
        writer.write(number: records.count)
        for record in records {
            writer.write(number: record.dot.sequence)
            writer.write(record.draft)
        }
    }
}
