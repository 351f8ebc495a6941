extension PeerMessage {
    /// Nil for a type that this version does not know, which the receiver skips.
    package init?(type: UInt8, from reader: inout ByteReader) throws(WireError) {
        switch type {
        case 0x10: self = .heartbeat(try reader.read())
        case 0x11: self = .report(try reader.read())
        case 0x12: self = .records(try reader.read())
        case 0x13: self = .fetch(try reader.read())
        case 0x14:
            var batches: [Batch] = try reader.read()
            try batches.readAbsences(from: &reader)
            self = .fetched(batches)
        case 0x15: self = .audit(try reader.read())
        case 0x16: self = .repair(try reader.read(), wantsAnswer: try reader.flag())
        case 0x17: self = .answersHandovers
        case 0x18: self = .offer(serial: try reader.number(), try reader.read())
        case 0x19: self = .offerAnswer(serial: try reader.number(), isHeld: try reader.flag())
        case 0x1A: self = .handover(serial: try reader.number(), try reader.read())
        case 0x1B: self = .dispatch(try reader.blob())
        default: return nil
        }
    }

    /// Writes the type, then the content.
    package func write(to writer: inout ByteWriter) {
        func write(_ type: UInt8, _ content: some WireCodable) {
            writer.write(byte: type)
            writer.write(content)
        }
        switch self {
        case .heartbeat(let heartbeat): write(0x10, heartbeat)
        case .report(let report): write(0x11, report)
        case .records(let batches): write(0x12, batches)
        case .fetch(let positions): write(0x13, positions)
        case .fetched(let batches):
            write(0x14, batches)
            batches.writeAbsences(to: &writer)
        case .audit(let digest): write(0x15, digest)
        case .repair(let batch, let wantsAnswer):
            write(0x16, batch)
            writer.write(wantsAnswer)
        case .answersHandovers: writer.write(byte: 0x17)
        case .offer(let serial, let digest):
            writer.write(byte: 0x18)
            writer.write(number: serial)
            writer.write(digest)
        case .offerAnswer(let serial, let isHeld):
            writer.write(byte: 0x19)
            writer.write(number: serial)
            writer.write(isHeld)
        case .handover(let serial, let batch):
            writer.write(byte: 0x1A)
            writer.write(number: serial)
            writer.write(batch)
        case .dispatch(let bytes):
            writer.write(byte: 0x1B)
            writer.write(blob: bytes)
        }
    }
}

extension Heartbeat: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            pulse: try reader.read(), wallTime: try reader.number(), earliestTime: try reader.number(),
            gossip: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(pulse)
        writer.write(number: wallTime)
        writer.write(number: earliestTime)
        writer.write(gossip)
    }
}

extension Pulse: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(node: try reader.read(), incarnation: try reader.word(), counter: try reader.number())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(node)
        writer.write(word: incarnation)
        writer.write(number: counter)
    }
}

extension Report: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            condition: NodeCondition(rosterDigest: try reader.word(), isWritable: try reader.flag()),
            holdings: try reader.read(), wholeHeads: try reader.read(), advances: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(word: condition.rosterDigest)
        writer.write(condition.isWritable)
        writer.write(holdings)
        writer.write(wholeHeads)
        writer.write(advances)
    }
}

extension Report.HoldingChange: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(partition: try reader.read(), holding: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(partition)
        writer.write(holding)
    }
}

extension Report.WholeHeads: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(partition: try reader.read(), heads: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(partition)
        writer.write(heads)
    }
}

extension Holding: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        let bits = try reader.byte()
        self.init(
            phase: Phase(rawValue: bits & 3) ?? .absent, isAssigned: bits & 4 != 0, isWhole: bits & 8 != 0,
            isCaughtUp: bits & 16 != 0)
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(byte: phase.rawValue | (isAssigned ? 4 : 0) | (isWhole ? 8 : 0) | (isCaughtUp ? 16 : 0))
    }
}

extension LanePosition: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) { self.init(try reader.read(), try reader.number()) }

    package func write(to writer: inout ByteWriter) {
        writer.write(lane)
        writer.write(number: sequence)
    }
}

extension StretchDigest: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        stretch = Stretch(
            lane: try reader.read(), after: try reader.number(), through: try reader.number(),
            time: try reader.number())
        digest = try reader.word()
        guard stretch.after <= stretch.through else { throw WireError("an audit's range is not valid") }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(stretch.lane)
        writer.write(number: stretch.after)
        writer.write(number: stretch.through)
        writer.write(number: stretch.time)
        writer.write(word: digest)
    }
}
