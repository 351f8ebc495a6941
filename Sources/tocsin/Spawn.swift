import Glibc

/// Starts programs as a shell would.
enum Spawn {
    /// Returns 0 or an error number. Each text ends in a NUL.
    ///
    /// - Parameters:
    ///   - descriptors: For each of the child's, the one of this process that it is to be.
    ///   - variables: Set for the child, besides this process's own.
    static func start(
        _ command: [[CChar]], descriptors: [Int32: Int32], variables: [(String, String)] = [], id: inout pid_t
    ) -> Int32 {
        var actions = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        var attributes = posix_spawnattr_t()
        posix_spawnattr_init(&attributes)
        let arguments = command.map { strdup($0) }
        let added = variables.map { strdup("\($0)=\($1)") }
        let inherited = sequence(first: environ) { $0 + 1 }.prefix { $0.pointee != nil }.compactMap(\.pointee).filter {
            entry in
            !variables.contains { strncmp(entry, $0.0 + "=", $0.0.utf8.count + 1) == 0 }
        }
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
            for text in arguments + added { free(text) }
        }
        for (target, source) in descriptors { posix_spawn_file_actions_adddup2(&actions, source, target) }
        var signals = sigset_t()
        sigemptyset(&signals)
        posix_spawnattr_setsigmask(&attributes, &signals)
        // This process ignores SIGPIPE, which the child would inherit. With SIGCHLD ignored there would be no status.
        sigaddset(&signals, SIGPIPE)
        signal(SIGCHLD, SIG_DFL)
        posix_spawnattr_setsigdefault(&attributes, &signals)
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))
        let code = posix_spawnp(&id, command[0], &actions, &attributes, arguments + [nil], added + inherited + [nil])
        let shell = ["/bin/sh", "-c", #"exec "$@""#, "sh"].map { Array($0.utf8CString) }
        // A script need not begin with #!.
        return code == ENOEXEC && command[0] != shell[0]
            ? start(shell + command, descriptors: descriptors, variables: variables, id: &id) : code
    }
}
