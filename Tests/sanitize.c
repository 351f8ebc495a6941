// Linked into every program that sanitize.sh builds. REPORTS is the folder for their reports.
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>
#include <stdint.h>

// Swift's runtime keeps its metadata for good, which would count as leaks.
const char *__asan_default_options(void) { return "log_path=" REPORTS "/asan:detect_leaks=0"; }
const char *__tsan_default_options(void) { return "log_path=" REPORTS "/tsan:exitcode=0"; }

#if __has_feature(thread_sanitizer)
// A contended Mutex changes hands inside Swift's library and the kernel, where the sanitizer cannot see it. Without
// these two, everything that a Mutex guards is reported as a race.
#define LOCK "$s15Synchronization12_MutexHandleV9_lockSlowyys6UInt32VF"
#define UNLOCK "$s15Synchronization12_MutexHandleV11_unlockSlowyyF"
#define SWIFT __attribute__((swiftcall))
#define SELF __attribute__((swift_context))

SWIFT void lock(uint32_t thread, SELF void *mutex) __asm__(LOCK);
SWIFT void unlock(SELF void *mutex) __asm__(UNLOCK);

static __typeof__(lock) *original_lock;
static __typeof__(unlock) *original_unlock;

__attribute__((constructor)) static void find_originals(void) {
    original_lock = dlsym(RTLD_NEXT, LOCK);
    original_unlock = dlsym(RTLD_NEXT, UNLOCK);
}

SWIFT void lock(uint32_t thread, SELF void *mutex) {
    original_lock(thread, mutex);
    __tsan_acquire(mutex);
}

SWIFT void unlock(SELF void *mutex) {
    __tsan_release(mutex);
    original_unlock(mutex);
}
#endif
