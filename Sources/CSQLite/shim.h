#include <sqlite3.h>

// Counting memory takes a process-wide lock for each allocation. This has an effect only before SQLite's first use.
static inline int tocsin_sqlite_stop_counting_memory(void) { return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }
