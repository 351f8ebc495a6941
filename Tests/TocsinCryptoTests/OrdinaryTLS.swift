import COpenSSL
import Testing

/// The first flight of a TLS endpoint that knows no shared key. As a server it has a self-signed certificate.
struct OrdinaryTLS {
    let isServer: Bool

    func answer(_ input: [UInt8]) throws -> [UInt8] {
        let context = SSL_CTX_new(TLS_method())
        defer { SSL_CTX_free(context) }
        if isServer { try addCertificate(to: context) }
        let connection = SSL_new(context)
        defer { SSL_free(connection) }
        SSL_set_bio(connection, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()))
        BIO_write(SSL_get_rbio(connection), input, Int32(input.count))
        _ = isServer ? SSL_accept(connection) : SSL_connect(connection)
        var output = [UInt8](repeating: 0, count: 16_384)
        let count = BIO_read(SSL_get_wbio(connection), &output, Int32(output.count))
        try #require(count > 0)
        return Array(output.prefix(Int(count)))
    }

    private func addCertificate(to context: OpaquePointer?) throws {
        let key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nil, [UInt8](repeating: 7, count: 32), 32)
        let certificate = X509_new()
        defer {
            X509_free(certificate)
            EVP_PKEY_free(key)
        }
        X509_gmtime_adj(X509_getm_notBefore(certificate), 0)
        X509_gmtime_adj(X509_getm_notAfter(certificate), 3600)
        X509_set_pubkey(certificate, key)
        try #require(X509_sign(certificate, key, nil) > 0)
        try #require(SSL_CTX_use_certificate(context, certificate) == 1 && SSL_CTX_use_PrivateKey(context, key) == 1)
    }
}
