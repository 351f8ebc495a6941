import FoundationEssentials
import Glibc
import TocsinCrypto
import TocsinKit

/// The folder of the client commands' stores: one for `tocsin login`, and one for each `TOCSIN_TOKEN`.
///
/// A token cannot be asked whose it is while no node answers, so tokens never share a store.
struct Home {
    let folder: URL

    init(_ environment: [String: String]) {
        let home =
            environment["HOME"] ?? getpwuid(getuid()).map { String(cString: $0.pointee.pw_dir) } ?? "/nonexistent"
        let data = environment["XDG_DATA_HOME"] ?? home + "/.local/share"
        folder = URL(filePath: environment["TOCSIN_HOME"] ?? data + "/tocsin", directoryHint: .isDirectory).absoluteURL
    }

    var loginStore: URL { folder.appending(path: "login.db") }

    var tokenStores: [URL] {
        let names = (try? FileManager.default.contentsOfDirectory(atPath: folder.path)) ?? []
        return names.filter { $0.hasPrefix("token-") && $0.hasSuffix(".db") }.sorted().map {
            folder.appending(path: $0)
        }
    }

    func store(forToken token: String) -> URL { folder.appending(path: "token-\(Self.hash("store \(token)")).db") }

    /// Keeps other watches from a bookmark until this process ends.
    func lock(_ bookmark: String) throws {
        let path = folder.appending(path: "watch-\(Self.hash(bookmark)).lock").path
        let descriptor = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else { throw CommandError("cannot open \(path): \(String(cString: strerror(errno)))") }
        guard flock(descriptor, LOCK_EX | LOCK_NB) == 0 else {
            throw CommandError("another watch is running with that topic and --resume.")
        }
    }

    private static func hash(_ text: String) -> String { Hex.encode(Array(SHA256.hash(Array(text.utf8)).prefix(8))) }

    func savedLogin() throws -> (nodes: [String], token: String)? {
        FileManager.default.fileExists(atPath: loginStore.path)
            ? try TocsinClient.credentials(storedAt: loginStore) : nil
    }
}
