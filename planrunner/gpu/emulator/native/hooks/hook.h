// The library is preloaded, so a function that it exports replaces any other of that name.
#pragma once

#include <dlfcn.h>

#define HOOK __attribute__((visibility("default")))

// The function that a hook replaces.
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(&name) next;                                                             \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #name);                                                        \
        next;                                                                                      \
    })
