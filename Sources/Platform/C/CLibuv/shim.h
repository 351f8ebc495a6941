#include <sys/prctl.h>
#include <uv.h>

static inline void tocsin_name_current_thread(const char *name) { prctl(PR_SET_NAME, name); }

// Swift's runtime calls this, if it is set, with each job that it would give to its pool of threads.
extern void (*swift_task_enqueueGlobal_hook)(void *job, void *pool);

static inline void tocsin_take_pool_jobs(void (*take)(void *job, void *pool)) { swift_task_enqueueGlobal_hook = take; }
