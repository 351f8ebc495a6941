import Testing
import TocsinReplication

@testable import TocsinCluster

struct FrameTests {
    private func samples() throws -> [PeerFrame] {
        let hello = Hello(node: try #require(NodeName("a")), incarnation: .max, uptime: .seconds(3), serial: 7)
        return [
            .hello(hello), .refusal(.nameInUse), .call(id: 1, code: 2, content: [3, 4]), .reply(id: 5, .success([6])),
            .reply(id: 8, .failure(.storeFailing(reason: "full"))), .message(.fetched([])),
        ]
    }

    @Test(arguments: [1, 3, 1000]) func framesSurviveBeingSplitAnywhere(chunkSize: Int) throws {
        let bytes = try samples().flatMap(\.bytes)
        var (decoder, frames) = (FrameDecoder(), [PeerFrame]())
        for start in stride(from: 0, to: bytes.count, by: chunkSize) {
            decoder.append(Array(bytes[start...].prefix(chunkSize)))
            while let frame = try decoder.next() { frames.append(frame) }
        }
        #expect(frames == (try samples()))
    }

    @Test func aFrameOfAnUnknownTypeIsSkipped() throws {
        var decoder = FrameDecoder()
        decoder.append([0, 0, 0, 3, 0xEE, 1, 2] + PeerFrame.refusal(.incompatible).bytes)
        #expect(try decoder.next() == .refusal(.incompatible))
    }

    @Test func theSizeLimitIsJudgedFromTheHeaderAlone() throws {
        func header(_ length: Int) -> FrameDecoder {
            var decoder = FrameDecoder()
            decoder.append([24, 16, 8, 0].map { UInt8(truncatingIfNeeded: length >> $0) })
            return decoder
        }
        var (atLimit, over) = (header(PeerFrame.byteLimit), header(PeerFrame.byteLimit + 1))
        #expect(try atLimit.next() == nil)
        #expect(throws: WireError.self) { try over.next() }
    }

    @Test func whateverDecodesFromRandomBytesEncodesToTheSameFrame() throws {
        var random = SeededGenerator(seed: 1)
        var decodedCount = 0
        for _ in 0..<20_000 {
            let payload =
                [UInt8.random(in: 1...5, using: &random)]
                + (0..<24).map { _ in UInt8.random(in: 0...40, using: &random) }
            guard let frame = try? PeerFrame(payload: payload) else { continue }
            decodedCount += 1
            #expect(try PeerFrame(payload: Array(frame.bytes.dropFirst(PeerFrame.headerByteCount))) == frame)
        }
        #expect(decodedCount > 1000)
    }

    @Test func everyCallHasItsOwnCode() {
        #expect(Set(ClusterNode.callTypes.map { $0.code }).count == ClusterNode.callTypes.count)
    }
}
