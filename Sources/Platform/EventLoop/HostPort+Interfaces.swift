import CLibuv

extension HostPort {
    /// The first IPv4 address of an interface that is up and is not the loopback.
    package static var networkHost: String? {
        var list: UnsafeMutablePointer<uv_interface_address_t>?
        var count: Int32 = 0
        guard uv_interface_addresses(&list, &count) == 0 else { return nil }
        defer { uv_free_interface_addresses(list, count) }
        for interface in UnsafeBufferPointer(start: list, count: Int(count)) where interface.is_internal == 0 {
            var address = interface.address.address4
            var name = [CChar](repeating: 0, count: 16)
            guard address.sin_family == AF_INET, uv_ip4_name(&address, &name, name.count) == 0 else { continue }
            return String(decoding: name.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
        }
        return nil
    }
}
