import Foundation
import Synchronization
import TocsinKit

/// An app in a process of its own, for tests and benchmarks that kill or measure one.
///
///     tocsin-test-phone run|sync FOLDER
///
/// It signs in with `TOCSIN_URL` and `TOCSIN_TOKEN`. Its notification center is the file `FOLDER/notifications`, with a
/// line for each event. With `DIE_AT_REQUEST=N` it kills itself before its Nth request, and with `DIE_AFTER_SHOWING=N`
/// right after its Nth notification.
@main
enum Phone {
    static func main() async throws {
        let (arguments, environment) = (CommandLine.arguments, ProcessInfo.processInfo.environment)
        let folder = URL(filePath: arguments[2])
        let requests = Fuse(environment["DIE_AT_REQUEST"])
        var options = TocsinClient.Options { _ in
            requests.burn()
            return environment["TOCSIN_TOKEN"] ?? ""
        }
        options.presenter = FileCenter(
            file: folder.appending(path: "notifications"), fuse: Fuse(environment["DIE_AFTER_SHOWING"]))
        options.notificationLimit = .max
        let client = try TocsinClient(storeAt: folder.appending(path: "client.db"), options: options)
        if try await client.fetch(.account) == nil {
            try await client.signIn(to: NodeAddress.list(environment["TOCSIN_URL"] ?? ""))
        }
        if arguments[1] == "run" { await client.run() } else { print(try await client.sync().changeCount) }
    }
}

final class Fuse: Sendable {
    private let left: Atomic<Int>

    init(_ length: String?) { left = Atomic(length.flatMap { Int($0) } ?? .max) }

    func burn() { if left.subtract(1, ordering: .relaxed).newValue == 0 { kill(getpid(), SIGKILL) } }
}

struct FileCenter: NotificationPresenter {
    let file: URL
    let fuse: Fuse

    func visibleNotifications() -> [VisibleNotification] {
        var visible: [Substring: VisibleNotification] = [:]
        for line in ((try? String(contentsOf: file, encoding: .utf8)) ?? "").split(separator: "\n") {
            let words = line.split(separator: " ")
            visible[words[1]] =
                words[0] == "present"
                ? VisibleNotification(identifier: "\(words[1])", messageID: "\(words[1])", topicID: "\(words[2])") : nil
        }
        return Array(visible.values)
    }

    func apply(_ plan: NotificationPlan) {
        let descriptor = open(file.path, O_WRONLY | O_CREAT | O_APPEND, 0o600)
        defer { close(descriptor) }
        func log(_ line: String) { _ = write(descriptor, line + "\n", line.utf8.count + 1) }
        for identifier in plan.withdraw { log("withdraw \(identifier)") }
        for notification in plan.present {
            log("present \(notification.message.id) \(notification.topic.id)")
            fuse.burn()
        }
        log("badge \(plan.badge)")
    }
}
