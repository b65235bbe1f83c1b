// The real driver hears from Linux when addresses are unmapped, and maps imported memory itself.
// As in libc.c, the C library's header is left out.
#include <linux/mman.h>
#include <stddef.h>
#include <stdint.h>

#include "driver/device.h"
#include "driver/pages.h"
#include "driver/svm.h"
#include "hooks/hook.h"

// The emulator's own calls are made with the device locked.
static bool is_watched(void) { return !holds_device_lock() && is_device_owner(); }

static void end_ranges(void *address, size_t size) {
    device_lock();
    svm_forget((uint64_t)address, whole_pages(size));
    device_unlock();
}

HOOK void *mmap(void *address, size_t size, int protection, int flags, int file, int64_t offset) {
    if (!is_watched())
        return NEXT(mmap)(address, size, protection, flags, file, offset);
    if (!(flags & MAP_ANONYMOUS) && is_device(file)) {
        device_lock();
        pages_redirect(&file, &offset);
        device_unlock();
    }
    void *mapped = NEXT(mmap)(address, size, protection, flags, file, offset);
    if (mapped != (void *)-1) // What was there may have gone in a call that has no hook, like free.
        end_ranges(mapped, size);
    return mapped;
}

HOOK void *mmap64(void *address, size_t size, int protection, int flags, int file, int64_t offset)
    __attribute__((alias("mmap")));

HOOK int munmap(void *address, size_t size) {
    if (is_watched() && (uint64_t)address % PAGE_BYTES == 0)
        end_ranges(address, size);
    return NEXT(munmap)(address, size);
}
