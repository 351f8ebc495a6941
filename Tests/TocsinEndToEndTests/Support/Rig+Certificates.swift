import Testing
import TocsinHarness

extension Rig {
    /// Makes a folder with `root.pem`, and a `cert.pem` and `key.pem` for loopback that reach it by an intermediate.
    func issueCertificate() async throws -> String {
        let folder = newPath()
        let script = """
            mkdir "$0" && cd "$0"
            new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@"; }
            new -subj /CN=root -keyout root.key -out root.pem -addext keyUsage=keyCertSign
            new -subj /CN=middle -keyout middle.key -out middle.pem -CA root.pem -CAkey root.key \
                -addext keyUsage=keyCertSign
            new -subj /CN=node -keyout key.pem -out leaf.pem -CA middle.pem -CAkey middle.key \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false
            cat leaf.pem middle.pem > cert.pem
            openssl pkey -in key.pem -aes128 -passout pass:secret -out locked.pem
            """
        let (exit, output) = try await execute("sh", ["-ec", script, folder])
        try #require(exit == .code(0), "\(output)")
        return folder
    }
}
