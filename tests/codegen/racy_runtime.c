// Stands in front of a runtime, and plants a race in hipEventCreate. Each new event passes through
// one unguarded variable, and the call fails if another thread writes that within a microsecond.
#include <dlfcn.h>
#include <time.h>

enum { WINDOW_NANOSECONDS = 1000, ILLEGAL_STATE = 401 };

int (*_Atomic real_create)(void **); // By default, that of the library behind this one.

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

int hipEventCreate(void **event) {
    static void *volatile newest;
    if (!real_create)
        real_create = (int (*)(void **))dlsym(RTLD_NEXT, "hipEventCreate");
    const int status = real_create(event);
    const long long end = nanoseconds() + WINDOW_NANOSECONDS;
    newest = *event;
    while (nanoseconds() < end) {
    }
    return newest == *event ? status : ILLEGAL_STATE;
}
