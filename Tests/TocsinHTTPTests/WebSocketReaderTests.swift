import Testing
import TocsinReplication

@testable import TocsinHTTP

/// A frame as a client sends it. `first` holds the final bit and the opcode.
func clientFrame(_ first: UInt8, _ payload: [UInt8] = [], mask: [UInt8] = [0x37, 0xFA, 0x21, 0x3D]) -> [UInt8] {
    let length: [UInt8] =
        payload.count < 126
        ? [0x80 | UInt8(payload.count)] : [0xFE, UInt8(payload.count >> 8), UInt8(payload.count & 0xFF)]
    return [first] + length + mask + payload.enumerated().map { $1 ^ mask[$0 % 4] }
}

struct WebSocketReaderTests {
    private struct Outcome: Equatable {
        var events: [WebSocketReader.Event] = []
        var failure: UInt16?
    }

    private func read(_ input: [UInt8], pieceSize: () -> Int = { .max }) -> Outcome {
        var (reader, outcome, rest) = (WebSocketReader(), Outcome(), input[...])
        do {
            while !rest.isEmpty {
                let piece = Array(rest.prefix(pieceSize()))
                rest = rest.dropFirst(piece.count)
                var offset = 0
                while let event = try reader.next(in: piece.span, at: &offset, messageLimit: 1_000) {
                    outcome.events.append(event)
                    if case .close = event { return outcome }
                }
                #expect(reader.heldByteCount < 125)
            }
        } catch {
            outcome.failure = error.code
        }
        return outcome
    }

    @Test func controlFramesAreHeardInTheMiddleOfAMessage() {
        let frames = [
            clientFrame(0x01, "he".bytes), clientFrame(0x89, "hello".bytes), clientFrame(0x8A),
            clientFrame(0x80, [UInt8](repeating: 0, count: 998)), clientFrame(0x89), clientFrame(0x88, [3, 232, 65]),
        ]
        #expect(read(frames.flatMap(\.self)) == Outcome(events: [.ping("hello".bytes), .ping([]), .close(code: 1000)]))
    }

    @Test func aBadFrameFailsWithItsCode() {
        let filler = [UInt8](repeating: 0, count: 600)
        let malformed: [[UInt8]] = [
            [0x81, 0x00], clientFrame(0xC1), clientFrame(0x83), clientFrame(0x09), clientFrame(0x89, filler),
            clientFrame(0x80), clientFrame(0x01) + clientFrame(0x81), clientFrame(0x88, [3]),
            clientFrame(0x88, [3, 237]), [0x82, 0xFE, 0, 5, 0, 0, 0, 0], [0x82] + [UInt8](repeating: 0xFF, count: 13),
        ]
        for input in malformed { #expect(read(input).failure == 1002, "\(input.prefix(8))") }
        #expect(read(clientFrame(0x88, [3, 232, 0xFF])).failure == 1007)
        #expect(read(clientFrame(0x02, filler) + clientFrame(0x80, filler)).failure == 1009)
        #expect(
            read(clientFrame(0x02, [0]) + [0x80, 0xFF, 0x7F] + [UInt8](repeating: 0xFF, count: 11)).failure == 1009)
    }

    @Test func randomFramesReadTheSameHoweverTheyAreSplitOrDamaged() {
        for seed in 0..<UInt64(1_000) {
            var random = SeededGenerator(seed: seed)
            func bytes(_ count: Int) -> [UInt8] { (0..<count).map { _ in UInt8(truncatingIfNeeded: random.next()) } }
            var (input, pings) = ([UInt8](), [WebSocketReader.Event]())
            for _ in 0..<5 {
                let first = [0x81, 0x82, 0x89, 0x8A][Int(random.next() % 4)] as UInt8
                let payload = bytes(Int(random.next() % (first < 0x88 ? 160 : random.next() % 126 + 1)))
                input += clientFrame(first, payload, mask: bytes(4))
                if first == 0x89 { pings.append(.ping(payload)) }
            }
            #expect(read(input) { Int(random.next() % 20) + 1 } == Outcome(events: pings), "seed \(seed)")
            for byte in bytes(12) { input[Int(random.next() % UInt64(input.count))] = byte }
            input.removeFirst(Int(random.next() % 2))
            #expect(read(input) { Int(random.next() % 20) + 1 } == read(input), "seed \(seed)")
        }
    }
}
