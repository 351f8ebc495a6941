import Glibc

/// An IPv4 or IPv6 address. An IPv4 address is held in its IPv6 form, so both spellings of it are equal.
package struct IPAddress: Equatable, Sendable, CustomStringConvertible {
    private static let ipv4Prefix = [UInt8](repeating: 0, count: 10) + [0xFF, 0xFF]

    fileprivate let bytes: [UInt8]

    package init?(_ text: some StringProtocol) {
        let isIPv6 = text.utf8.contains(UInt8(ascii: ":"))
        var parsed = [UInt8](repeating: 0, count: isIPv6 ? 16 : 4)
        guard !text.utf8.contains(0), inet_pton(isIPv6 ? AF_INET6 : AF_INET, String(text), &parsed) == 1 else {
            return nil
        }
        bytes = isIPv6 ? parsed : Self.ipv4Prefix + parsed
    }

    package var description: String {
        guard !bytes.starts(with: Self.ipv4Prefix) else {
            return bytes.suffix(4).map { String($0) }.joined(separator: ".")
        }
        var text = [UInt8](repeating: 0, count: Int(INET6_ADDRSTRLEN))
        inet_ntop(AF_INET6, bytes, &text, socklen_t(INET6_ADDRSTRLEN))
        return String(decoding: text.prefix { $0 != 0 }, as: UTF8.self)
    }
}

/// One address, or a range in CIDR notation.
package struct IPNetwork: Sendable {
    private let base: IPAddress
    /// Counted in the IPv6 form.
    private let prefixBitCount: Int

    package init?(_ text: String) {
        let parts = text.split(separator: "/", maxSplits: 1, omittingEmptySubsequences: false)
        let width = text.contains(":") ? 128 : 32
        guard let base = parts.first.flatMap({ IPAddress($0) }),
            let prefix = parts.count == 1 ? width : Int(parts[1]), (0...width).contains(prefix)
        else { return nil }
        self.base = base
        prefixBitCount = prefix + 128 - width
    }

    package func contains(_ address: IPAddress) -> Bool {
        base.bytes.indices.allSatisfy { index in
            let fixedBitCount = min(8, max(0, prefixBitCount - 8 * index))
            return (base.bytes[index] ^ address.bytes[index]) >> (8 - fixedBitCount) == 0
        }
    }
}
