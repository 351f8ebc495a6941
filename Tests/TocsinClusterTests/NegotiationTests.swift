import Foundation
import Synchronization
import Testing
import TocsinCrypto
import TocsinEventLoop
import TocsinLog
import TocsinReplication

@testable import TocsinCluster

@CoreActor
@Suite(.timeLimit(.minutes(1)))
struct NegotiationTests {
    private final class Log: Sendable {
        let text = Mutex("")
    }

    @Test(
        arguments: [(1...1, 1...2, 1), (1...3, 2...4, 3), (2...2, 1...1, nil)]
            as [(ClosedRange<Int64>, ClosedRange<Int64>, Int?)])
    func aLinkUsesTheHighestCommonVersionOrIsRefused(
        dialler: ClosedRange<Int64>, listener: ClosedRange<Int64>, agreed: Int?
    ) async throws {
        let (tls, log) = (try PeerTLSContext(secret: "0123456789abcdef"), Log())
        let logger = Logger(level: .info, format: .text) { line in log.text.withLock { $0 += line } }
        let names = try ["a", "b"].map { try #require(NodeName($0)) }
        let ends = zip(names, [dialler, listener]).map {
            PeerLinks(name: $0, incarnation: 1, versions: $1, unidentifiedLimit: 8, tls: tls, logger: logger)
        }
        let port = try TCPListener(loop: CoreActor.loop, address: HostPort(host: "127.0.0.1", port: 0)) {
            ends[1].adopt($0, isOutgoing: false)
        }
        let met: NodeName? = await withCheckedContinuation { done in
            TCPConnection.connect(to: port.localAddress, loop: CoreActor.loop, timeout: .seconds(30)) { result in
                guard let socket = try? result.get() else { return done.resume(returning: nil) }
                ends[0].adopt(socket, isOutgoing: true) { done.resume(returning: $0) }
            }
        }
        #expect(met == agreed.map { _ in names[1] })
        #expect(ends[1].isLinked(names[0]) == (agreed != nil))
        let lines = log.text.withLock { $0 }.split(separator: "\n")
        #expect(lines.count { $0.contains(agreed.map { "version=\($0)" } ?? "protocol") } == 2, "\(lines)")
        port.close()
        for end in ends { end.closeAll() }
    }

    @Test func theFramesOfVersion1AreStillReadAndWritten() throws {
        let file = URL(filePath: #filePath).appending(path: "../../Fixtures/format-1/peer-frames.bin").standardized
        let bytes = Array(try Data(contentsOf: file))
        var (decoder, frames) = (FrameDecoder(), [PeerFrame]())
        decoder.append(bytes)
        while let frame = try decoder.next() { frames.append(frame) }
        #expect(frames.flatMap(\.bytes) == bytes)
        guard case .hello(let hello) = frames.first else { throw WireError("the first frame is no hello") }
        #expect(hello.version(sharedWith: Hello.versions) == 1 && hello.node.description == "b" && hello.serial == 7)
    }
}
