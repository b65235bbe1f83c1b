// Takes the name of libamdhip64 and links to the real one, so that chosen calls can misbehave.
// rocm.py describes the variables that choose them.
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LAUNCH_TIME_OUT = 702, LOOKS = 20000, MICROSECONDS_BETWEEN_LOOKS = 500 };

// The WHAT of VARIABLE=CALL:WHAT, if it is about this call.
static const char *setting(const char *variable, const char *call) {
    const char *value = getenv(variable);
    size_t length = strlen(call);
    if (!value || strncmp(value, call, length) || value[length] != ':')
        return NULL;
    return value + length + 1;
}

static int fault(const char *what) {
    const char *text = getenv("HIP_FAULT_SAY");
    if (text) {
        dprintf(STDOUT_FILENO, "%s (stdout)\n", text);
        dprintf(STDERR_FILENO, "%s (stderr)\n", text);
    }
    if (!strcmp(what, "segfault"))
        raise(SIGSEGV);
    if (!strcmp(what, "abort"))
        abort();
    while (!strcmp(what, "hang"))
        pause();
    return atoi(what);
}

static int rendezvous(int threads) {
    static atomic_int arrivals;
    arrivals++;
    for (int look = 0; look < LOOKS && arrivals < threads; look++)
        usleep(MICROSECONDS_BETWEEN_LOOKS);
    return arrivals < threads ? LAUNCH_TIME_OUT : 0;
}

// Each of these calls takes at most six arguments, all in registers.
typedef int Call(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

#define WRAP(name)                                                                                 \
    int name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {       \
        const char *what = setting("HIP_FAULT", #name);                                            \
        const char *threads = setting("HIP_RENDEZVOUS", #name);                                    \
        if (what)                                                                                  \
            return fault(what);                                                                    \
        if (threads)                                                                               \
            return rendezvous(atoi(threads));                                                      \
        return ((Call *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f);                                \
    }

WRAP(hipGetDeviceCount)
WRAP(hipSetDevice)
WRAP(hipDeviceSynchronize)
WRAP(hipMalloc)
WRAP(hipFree)
WRAP(hipHostMalloc)
WRAP(hipHostFree)
WRAP(hipMemset)
WRAP(hipMemcpy)
WRAP(hipStreamCreateWithFlags)
WRAP(hipStreamCreateWithPriority)
WRAP(hipStreamQuery)
WRAP(hipModuleLoadData)
