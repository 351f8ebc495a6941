import Dispatch
import Glibc
import TocsinKit
import TocsinUnicode

/// Runs the user's command for a message. The message reaches it as data alone, on standard input and in variables.
struct MessageHandler {
    /// Linux refuses to start a program with a variable of 128 KiB.
    static let variableByteLimit = 64 << 10

    let command: String

    /// Returns nil for a success, and otherwise what went wrong, such as "exited with 3".
    func run(for message: Message, in topic: String, input: String) async -> String? {
        let values = [
            "ID": message.id, "TOPIC": topic, "TOPIC_ID": message.topicId, "TIME": message.createdAt.description,
            "TITLE": message.title, "BODY": message.body, "PRIORITY": "\(message.priority)",
            "TAGS": message.tags.joined(separator: ","), "LINK": message.url ?? "", "KEY": message.key ?? "",
            "STATE": message.state?.rawValue ?? "",
        ]
        let variables = values.map { name, value in
            let text = String(decoding: value.utf8.filter { $0 != 0 }, as: UTF8.self)
            return ("TOCSIN_" + name, text.cut(toByteCount: Self.variableByteLimit))
        }
        return await withCheckedContinuation { continuation in
            DispatchQueue.global().async { continuation.resume(returning: run(variables: variables, input: input)) }
        }
    }

    private func run(variables: [(String, String)], input: String) -> String? {
        var ends: [Int32] = [0, 0]
        var id: pid_t = 0
        guard pipe(&ends) == 0 else { return "could not be started: \(String(cString: strerror(errno)))" }
        for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
        let code = Spawn.start(
            ["/bin/sh", "-c", command].map { Array($0.utf8CString) }, descriptors: [STDIN_FILENO: ends[0]],
            variables: variables, id: &id)
        close(ends[0])
        // A command need not read its input.
        if code == 0 { _ = Terminal.write(Array(input.utf8)[...], to: ends[1]) }
        close(ends[1])
        guard code == 0 else { return "could not be started: \(String(cString: strerror(code)))" }
        var status: Int32 = 0
        while waitpid(id, &status, 0) < 0, errno == EINTR {}
        guard status != 0 else { return nil }
        return status & 0x7F == 0 ? "exited with \(status >> 8 & 0xFF)" : "was ended by signal \(status & 0x7F)"
    }
}
