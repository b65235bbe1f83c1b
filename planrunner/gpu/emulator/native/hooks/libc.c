// Puts the emulated driver's files in place of the real one's, which then cannot be opened.
//
// The C library's headers are left out, since they rename these functions and declare that their
// paths are never null. A flag or a mode only passes through, so its exact type does not matter.
#include <errno.h>
#include <linux/fcntl.h>
#include <linux/ioctl.h>
#include <linux/limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "driver/device.h"
#include "driver/ioctl.h"
#include "driver/kfd.h"
#include "hooks/hook.h"
#include "hooks/paths.h"
#include "report.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wbuiltin-requires-header"
#endif

#define MOVED(path) emulated_path(path, (char[PATH_MAX]){0})

// The mode is there only if the call can create a file.
#define MODE_AFTER(flags)                                                                          \
    ({                                                                                             \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        int mode = (flags) & (O_CREAT | __O_TMPFILE) ? va_arg(rest, int) : 0;                      \
        va_end(rest);                                                                              \
        mode;                                                                                      \
    })

#define HOOK_OPEN(name)                                                                            \
    HOOK int name(const char *path, int flags, ...) {                                              \
        return is_emulated_device(path) ? device_open(gpu_at(path))                                \
                                        : NEXT(name)(MOVED(path), flags, MODE_AFTER(flags));       \
    }
HOOK_OPEN(open)
HOOK_OPEN(open64)

#define HOOK_OPENAT(name)                                                                          \
    HOOK int name(int folder, const char *path, int flags, ...) {                                  \
        return is_emulated_device(path)                                                            \
                   ? device_open(gpu_at(path))                                                     \
                   : NEXT(name)(folder, MOVED(path), flags, MODE_AFTER(flags));                    \
    }
HOOK_OPENAT(openat)
HOOK_OPENAT(openat64)

// A fortified build calls these instead.
HOOK int __open_2(const char *path, int flags) { return open(path, flags, 0); }
HOOK int __open64_2(const char *path, int flags) { return open64(path, flags, 0); }
HOOK int __openat_2(int at, const char *path, int flags) { return openat(at, path, flags, 0); }
HOOK int __openat64_2(int at, const char *path, int flags) { return openat64(at, path, flags, 0); }

HOOK void *fopen(const char *path, const char *mode) { return NEXT(fopen)(MOVED(path), mode); }
HOOK void *fopen64(const char *path, const char *mode) { return NEXT(fopen64)(MOVED(path), mode); }
HOOK void *opendir(const char *path) { return NEXT(opendir)(MOVED(path)); }
HOOK int access(const char *path, int mode) { return NEXT(access)(MOVED(path), mode); }
HOOK int stat(const char *path, void *status) { return NEXT(stat)(MOVED(path), status); }
HOOK int stat64(const char *path, void *status) { return NEXT(stat64)(MOVED(path), status); }

HOOK int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    bool is_for_a_gpu =
        _IOC_TYPE(request) == KFD_IOCTL_TYPE || _IOC_TYPE(request) == DRM_IOCTL_TYPE;
    if (!is_for_a_gpu || !is_device(descriptor))
        return NEXT(ioctl)(descriptor, request, argument);
    unsigned number = _IOC_NR(request);
    int error =
        (_IOC_TYPE(request) == DRM_IOCTL_TYPE ? graphics_ioctl : driver_ioctl)(number, argument);
    if (!error)
        return 0;
    trace("the request %#x failed with errno %d", number, error);
    errno = error;
    return -1;
}
