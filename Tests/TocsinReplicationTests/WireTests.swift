import Testing

@testable import TocsinReplication

extension PeerMessage {
    var bytes: [UInt8] {
        var writer = ByteWriter()
        write(to: &writer)
        return writer.bytes
    }

    static func decode(_ bytes: [UInt8]) throws(WireError) -> PeerMessage? {
        var reader = ByteReader(bytes)
        return try PeerMessage(type: reader.byte(), from: &reader)
    }
}

@Suite struct WireTests {
    @Test func aMessageDecodesWholeAndNeverWhenTruncated() throws {
        var samples = Samples(seed: 1)
        for _ in 0..<200 {
            let message = samples.message()
            let bytes = message.bytes
            #expect(try PeerMessage.decode(bytes) == message)
            #expect(bytes.indices.allSatisfy { (try? PeerMessage.decode(Array(bytes[..<$0]))) == nil })
        }
    }

    @Test func randomAndMutatedBytesAreRefusedOrDecodeToSomethingValid() throws {
        var samples = Samples(seed: 2)
        for round in 0..<5000 {
            var bytes = samples.message().bytes
            for index in bytes.indices.dropFirst() where round % 4 == 0 || samples.random.next() % 24 == 0 {
                bytes[index] = UInt8(truncatingIfNeeded: samples.random.next())
            }
            guard let message = try? PeerMessage.decode(bytes) else { continue }
            #expect(try PeerMessage.decode(message.bytes) == message)
        }
    }

    @Test func aLaterVersionsTypesAndFieldsAreSkipped() throws {
        #expect(try PeerMessage.decode([0x7F, 1, 2, 3]) == nil)
        #expect(try PeerMessage.decode(PeerMessage.fetch([]).bytes + [9, 9]) == .fetch([]))
    }

    @Test func aCountBeyondTheInputIsRefusedAtOnce() {
        #expect(throws: WireError("a length runs past the end")) {
            try PeerMessage.decode([0x12, 0xFF, 0xFF, 0xFF, 0xFF, 0x0F])
        }
    }

    @Test func aNumberBeyondTheLimitIsRefused() {
        var reader = ByteReader([UInt8](repeating: 0xFF, count: 8) + [0x7F])
        #expect(throws: WireError("a number is too large")) { try reader.number() }
    }

    @Test func aRecordOutsideItsBatchIsRefused() {
        var samples = Samples(seed: 3)
        let lane = samples.lane()
        let batch = Batch(
            lane: lane, after: 0, through: 1, records: [Record(samples.draft(), dot: Dot(lane.origin, 2))])
        #expect(throws: WireError("a batch is out of order")) { try Batch(wireBytes: batch.wireBytes) }
    }
}
