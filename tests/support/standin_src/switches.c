// The variables by which a test makes a call misbehave. standin.py describes them.
#include "standin.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

// The WHAT of VARIABLE=CALL:WHAT, if it is about this call.
static const char* setting(const char* variable, const char* call) {
    const char* value = getenv(variable);
    size_t length = strlen(call);
    return value && !strncmp(value, call, length) && value[length] == ':' ? value + length + 1 : NULL;
}

static int fault(const char* what) {
    const char* text = getenv("STANDIN_SAY");
    if (text) {
        dprintf(STDOUT_FILENO, "%s (stdout)\n", text);
        dprintf(STDERR_FILENO, "%s (stderr)\n", text);
    }
    if (!strcmp(what, "segfault")) *(volatile int*)NULL = 0;
    if (!strcmp(what, "abort")) abort();
    while (!strcmp(what, "hang")) pause();
    return atoi(what);
}

static int rendezvous(unsigned threads) {
    static atomic_uint arrivals;
    unsigned full = (arrivals++ / threads + 1) * threads;
    uint64_t deadline = nanoseconds() + 5000000000ull;
    while (arrivals < full) {
        if (nanoseconds() > deadline) {
            arrivals--;
            return TIMED_OUT;
        }
        usleep(200);
    }
    return SUCCESS;
}

int obey_switches(const char* call) {
    const char* threads = setting("STANDIN_RENDEZVOUS", call);
    if (threads) TRY(rendezvous(atoi(threads)));
    const char* what = setting("STANDIN_FAULT", call);
    return what ? fault(what) : SUCCESS;
}
