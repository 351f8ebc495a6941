#include <sys/prctl.h>
#include <uv.h>

static inline void tocsin_name_current_thread(const char *name) { prctl(PR_SET_NAME, name); }
