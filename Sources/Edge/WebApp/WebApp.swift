import TocsinCrypto
import TocsinHTTP

/// The web app's files, which the binary carries.
package enum WebApp {
    /// By their paths under `/app/`. `release.js` tells the service worker what to keep.
    private static let files: [String: WebFile] = {
        var files: [String: WebFile] = [:]
        for (path, base64) in embeddedFiles { files[path] = WebFile(path, bytes: Base64.decode(base64) ?? []) }
        let worker = files.removeValue(forKey: "worker.js")?.bytes ?? []
        let list = files.map { "  \"\($0)\": \"sha256-\(Base64.encode($1.hash))\",\n" }.sorted().joined()
        let version = Hex.encode(Array(SHA256.hash(Array(list.utf8)).prefix(8)))
        let release = "export const version = \"\(version)\";\nexport const files = {\n\(list)};\n"
        files["release.js"] = WebFile("release.js", bytes: Array(release.utf8))
        // Chromium fails to update a module worker when only what it imports has changed.
        files["worker.js"] = WebFile("worker.js", bytes: worker + "// Release \(version)\n".utf8)
        return files
    }()

    /// The page again, with its links relative to `/`.
    private static let rootPage = WebFile(
        "index.html",
        bytes: Array(
            String(decoding: files["index.html"]?.bytes ?? [], as: UTF8.self).replacing("../app/", with: "app/").utf8))

    /// Answers a request for `/`, or for something under `/app/`. Nil if there is no such file.
    package static func response(to request: HTTPRequest) -> HTTPResponse? {
        let path = request.path.dropFirst().joined(separator: "/")
        return (request.path.isEmpty ? rootPage : files[path.isEmpty ? "index.html" : path])?.response(to: request)
    }
}
