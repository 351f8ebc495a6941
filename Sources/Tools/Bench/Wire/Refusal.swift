/// A reply that turns a test's request away, for a person to read.
struct Refusal: CustomStringConvertible {
    private let status: Int
    private let text: String

    init(status: Int, body: [UInt8]) {
        self.status = status
        text = String(decoding: body.prefix(300), as: UTF8.self)
    }

    /// A server's own advice on a 401 is about headers, which the person who runs a test does not write.
    var description: String {
        guard status == 401 else { return "\(status) \(text)" }
        return "401, the server got no token that it accepts. Set TOCSIN_TOKEN to a user's token, or unset it and set "
            + "TOCSIN_ADMIN_TOKEN to the operator's. With --api ntfy, the operator's is used only with --members."
    }
}
