// HIP spins while it waits, which starves an emulated GPU that shares its cores. So make it sleep.
#include <stdint.h>

#include "hooks/hook.h"

enum { WAIT_BLOCKED = 0 };

HOOK int64_t hsa_signal_wait_scacquire(uint64_t signal, int condition, int64_t value,
                                       uint64_t timeout, int wait_state) {
    static __typeof__(&hsa_signal_wait_scacquire) wait;
    if (!wait) // RTLD_NEXT would miss it, since Python loads libraries privately.
        wait = dlsym(dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD), __func__);
    (void)wait_state;
    return wait(signal, condition, value, timeout, WAIT_BLOCKED);
}

// Lets planrunner see that the preload worked, before it starts the runtime.
HOOK const char planrunner_emulator[] = "loaded";
