import COpenSSL
import Testing
import TocsinCrypto

struct PeerTLSTests {
    private let context: PeerTLSContext
    private let client: TLSSession
    private let server: TLSSession

    init() throws {
        context = try PeerTLSContext(secret: "correct horse battery")
        client = try TLSSession(context: context, role: .client)
        server = try TLSSession(context: PeerTLSContext(secret: "correct horse battery"), role: .server)
    }

    @discardableResult
    private func carry(from sender: TLSSession, to receiver: TLSSession, step: Int = 1 << 30) throws -> [UInt8] {
        let bytes = sender.takeOutput()
        return try stride(from: 0, to: bytes.count, by: step).flatMap {
            try receiver.receive(Array(bytes[$0...].prefix(step)))
        }
    }

    private func shakeHands(step: Int = 1 << 30) throws {
        try carry(from: client, to: server, step: step)
        try carry(from: server, to: client, step: step)
        try carry(from: client, to: server, step: step)
    }

    @Test(arguments: [1, 1000, 1 << 30])
    func dataFlowsBothWaysHoweverItIsSplit(step: Int) throws {
        try shakeHands(step: step)
        #expect(client.isEstablished && server.isEstablished)
        #expect(server.takeOutput().isEmpty, "no ticket follows the handshake")
        let data = (0..<40_000).map { UInt8(truncatingIfNeeded: $0 * 31) }
        for (sender, receiver) in [(client, server), (server, client)] {
            try sender.send([])
            try sender.send(data)
            #expect(try carry(from: sender, to: receiver, step: step) == data)
        }
    }

    @Test func dataMayArriveWithTheEndOfTheHandshake() throws {
        try carry(from: client, to: server)
        try carry(from: server, to: client)
        try client.send([1, 2, 3])
        #expect(try carry(from: client, to: server) == [1, 2, 3])
    }

    @Test func theServerAnswersWithAnEphemeralKey() throws {
        try carry(from: client, to: server)
        let x25519KeyShare: [UInt8] = [0, 51, 0, 36, 0, 29, 0, 32]
        #expect(server.takeOutput().contains(x25519KeyShare))
    }

    @Test func bothSidesLearnThatTheirSecretsDiffer() throws {
        let stranger = try TLSSession(context: PeerTLSContext(secret: "another secret entirely"), role: .client)
        #expect(throws: TLSError.wrongSecret) { try carry(from: stranger, to: server) }
        #expect(throws: TLSError.wrongSecret) { try carry(from: server, to: stranger) }
        #expect(throws: TLSError.wrongSecret) { try server.send([1]) }
        #expect(ERR_peek_error() == 0)
    }

    @Test func httpIsNotTLS() {
        #expect(throws: TLSError.notTLS) { try server.receive(Array("GET / HTTP/1.1\r\n\r\n".utf8)) }
        #expect(throws: TLSError.notTLS) { try client.receive(Array("HTTP/1.1 400 Bad Request\r\n\r\n".utf8)) }
    }

    @Test func nothingIsSentBeforeTheHandshake() {
        #expect(throws: TLSError.self) { try server.send([1]) }
        #expect(server.takeOutput().isEmpty)
    }

    @Test func alteredCiphertextEndsTheSession() throws {
        try shakeHands()
        try client.send(Array("page the operator".utf8))
        var record = client.takeOutput()
        #expect(!record.contains(Array("operator".utf8)))
        record[8] ^= 1
        let error = #expect(throws: TLSError.self) { try server.receive(record) }
        #expect(error != .wrongSecret && !server.isEstablished)
        #expect(ERR_peek_error() == 0)
    }

    @Test func aReplayedHandshakeFails() throws {
        let hello = client.takeOutput()
        _ = try server.receive(hello)
        try carry(from: server, to: client)
        let second = try TLSSession(context: context, role: .server)
        _ = try second.receive(hello)
        #expect(throws: TLSError.self) { try carry(from: client, to: second) }
    }

    @Test func aClientWithoutTheKeyIsRefused() throws {
        let hello = try OrdinaryTLS(isServer: false).answer([])
        let error = #expect(throws: TLSError.self) { try server.receive(hello) }
        #expect(error != .wrongSecret && error != .notTLS && !server.isEstablished)
    }

    @Test func aServerWithACertificateInsteadOfTheKeyIsRefused() throws {
        let reply = try OrdinaryTLS(isServer: true).answer(client.takeOutput())
        let error = #expect(throws: TLSError.self) { try client.receive(reply) }
        #expect(error?.description.contains("certificate verify failed") == true)
        #expect(!client.isEstablished)
    }

    @Test func anotherLibrarysErrorIsNotTakenForOurs() throws {
        #expect(EVP_MD_fetch(nil, "no such digest", nil) == nil)
        #expect(ERR_peek_error() != 0)
        try shakeHands(step: 7)
        #expect(server.isEstablished)
    }
}
