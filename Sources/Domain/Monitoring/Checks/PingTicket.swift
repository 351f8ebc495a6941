import TocsinCrypto
import TocsinRecords
import TocsinReplication

/// The secret in a ping URL. It names its check and is signed, so any node can follow it and nothing is stored.
struct PingTicket: Equatable {
    static let keyPurpose = "ping"
    private static let signatureByteCount = 16

    let check: WatcherID
    let generation: Int64

    func text(signedWith key: [UInt8]) -> String {
        var writer = ByteWriter()
        writer.write(check.topic)
        writer.write(check.name)
        writer.write(number: generation)
        return Base64.encodeURL(writer.bytes + HMAC.sha256(writer.bytes, key: key).prefix(Self.signatureByteCount))
    }
}

extension PingTicket {
    /// Nil unless one of the keys signed it.
    init?(_ text: String, keys: [[UInt8]]) {
        var reader = ByteReader(Base64.decodeURL(text) ?? [])
        guard let topic = try? TopicID(from: &reader), let name = try? reader.text(),
            let generation = try? reader.number()
        else { return nil }
        self.init(check: WatcherID(topic: topic, name: name), generation: generation)
        guard keys.contains(where: { constantTimeEqual(Array(self.text(signedWith: $0).utf8), Array(text.utf8)) })
        else { return nil }
    }
}
