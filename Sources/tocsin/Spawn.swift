import Glibc

/// Starts programs as a shell would.
enum Spawn {
    /// Returns 0 or an error number. Each text ends in a NUL.
    ///
    /// - Parameter descriptors: For each of the child's, the one of this process that it is to be.
    static func start(_ command: [[CChar]], descriptors: [Int32: Int32], id: inout pid_t) -> Int32 {
        var actions = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        var attributes = posix_spawnattr_t()
        posix_spawnattr_init(&attributes)
        let arguments = command.map { strdup($0) }
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
            for text in arguments { free(text) }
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
        let code = posix_spawnp(&id, command[0], &actions, &attributes, arguments + [nil], environ)
        let shell = ["/bin/sh", "-c", #"exec "$@""#, "sh"].map { Array($0.utf8CString) }
        // A script need not begin with #!.
        return code == ENOEXEC && command[0] != shell[0]
            ? start(shell + command, descriptors: descriptors, id: &id) : code
    }
}
