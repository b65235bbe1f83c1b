// Stands in front of libamdhip64, and plants a race in hipEventCreate. The new event passes through
// one unguarded variable, so a thread that comes within a microsecond of another gets the other's.
#include <dlfcn.h>
#include <time.h>

enum { WINDOW_NANOSECONDS = 1000 };

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

int hipEventCreate(void **event) {
    static void *volatile newest;
    static int (*_Atomic create)(void **);
    if (!create)
        create = (int (*)(void **))dlsym(RTLD_NEXT, "hipEventCreate");
    const int status = create(event);
    const long long end = nanoseconds() + WINDOW_NANOSECONDS;
    newest = *event;
    while (nanoseconds() < end) {
    }
    *event = newest;
    return status;
}
