#include <sqlite3.h>

// Counting memory takes a process-wide lock for each allocation. This has an effect only before SQLite's first use.
// An app on Apple's platforms shares the library with the system's frameworks, so it is left as it is there.
static inline int tocsin_sqlite_stop_counting_memory(void) {
#ifdef __linux__
    return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
#else
    return SQLITE_OK;
#endif
}

// This goes through SQLite's own descriptor, since closing another one would drop the process's locks on the file.
static inline int tocsin_sqlite_flush_file(sqlite3 *connection) {
    sqlite3_file *file = 0;
    int code = sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return code == SQLITE_OK ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : code;
}
