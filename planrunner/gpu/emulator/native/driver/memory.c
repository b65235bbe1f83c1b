#include "driver/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "driver/device.h"
#include "driver/svm.h"
#include "report.h"
#include "settings.h"

#ifndef MADV_POPULATE_WRITE // Older C libraries lack the names.
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

enum { VRAM_GRANULE = 2 << 20 };

typedef struct {
    Window window;
    uint64_t file_offset; // 0 for user memory.
    int vram_of;          // A GPU's number, or -1.
    uint32_t mapped_to;   // A bit for each GPU.
} Buffer;

static void *buffers; // A tree, by address. A buffer's handle is its address.
static uint64_t vram_used[MAX_GPUS];

// Buffers that overlap are equal, so a search finds the one that holds an address.
static int compare_buffers(const void *left, const void *right) {
    const Window *a = &((const Buffer *)left)->window, *b = &((const Buffer *)right)->window;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < b->size ? 0 : 1;
}

static Buffer *buffer_overlapping(uint64_t address, uint64_t size) {
    Buffer key = {.window = {.start = address, .size = size}};
    Buffer **found = tfind(&key, &buffers, compare_buffers);
    return found ? *found : NULL;
}

static Buffer *buffer_with_handle(uint64_t handle) {
    Buffer *buffer = buffer_overlapping(handle, 1);
    return buffer && buffer->window.start == handle ? buffer : NULL;
}

bool is_in_a_buffer(uint64_t address) { return buffer_overlapping(address, 1); }

bool find_buffer_window(int gpu, uint64_t address, Window *found) {
    Buffer *buffer = buffer_overlapping(address, 1);
    if (!buffer || !(buffer->mapped_to >> gpu & 1))
        return false;
    *found = buffer->window;
    return true;
}

static uint64_t whole_pages(uint64_t size) {
    return (size + PAGE_BYTES - 1) & -(uint64_t)PAGE_BYTES;
}

// The driver refuses to pin nearly all of the host's memory. Trying would wake the OOM killer.
static bool is_too_much_to_pin(uint64_t size) {
    struct sysinfo host;
    return !sysinfo(&host) && size / host.mem_unit > host.totalram / 16 * 15;
}

int pin_pages(uint64_t address, uint64_t size) {
    if (is_too_much_to_pin(size))
        return ENOMEM;
    if (madvise(NULL, 0, MADV_POPULATE_WRITE))
        refuse("on a kernel without MADV_POPULATE_WRITE, which came in Linux 5.14");
    void *start = (void *)address;
    if (!madvise(start, size, MADV_POPULATE_WRITE))
        return 0;
    bool is_read_only = errno == EINVAL;
    return is_read_only && !madvise(start, size, MADV_POPULATE_READ) ? 0 : EFAULT;
}

int buffer_prepare(const KfdAllocate *request) {
    if (request->flags & KFD_MEMORY_USER)
        return pin_pages(request->mmap_offset, whole_pages(request->size));
    return !(request->flags & KFD_MEMORY_VRAM) && is_too_much_to_pin(request->size) ? ENOMEM : 0;
}

int buffer_allocate(KfdAllocate *request) {
    int gpu = gpu_with_id(request->gpu_id);
    uint64_t address = request->address, size = whole_pages(request->size);
    bool is_vram = request->flags & KFD_MEMORY_VRAM;
    trace("allocate %#" PRIx64 " bytes at %#" PRIx64 ", flags %#x", size, address, request->flags);
    if (gpu < 0 || !size)
        return EINVAL;
    if (!address)
        refuse("virtual memory management");
    if (buffer_overlapping(address, size))
        return EADDRINUSE;
    if (is_vram && size > settings()->gpu_bytes - vram_used[gpu])
        return ENOMEM;

    svm_forget(address, size);
    Buffer *buffer = allocate(sizeof *buffer);
    uint8_t *host = (uint8_t *)request->mmap_offset;
    if (!(request->flags & KFD_MEMORY_USER)) {
        host = device_take_pages(size, &buffer->file_offset);
        request->mmap_offset = buffer->file_offset;
    }
    buffer->window = (Window){address, size, host, request->flags & KFD_MEMORY_WRITABLE};
    buffer->vram_of = is_vram ? gpu : -1;
    vram_used[gpu] += is_vram ? size : 0;
    tsearch(buffer, &buffers, compare_buffers);
    request->handle = address;
    return 0;
}

int buffer_free(uint64_t handle) {
    Buffer *buffer = buffer_with_handle(handle);
    if (!buffer)
        return EINVAL;
    if (buffer->mapped_to)
        return EBUSY;
    trace("free %#" PRIx64, handle);
    if (buffer->file_offset)
        device_drop_pages(buffer->window.host, buffer->window.size, buffer->file_offset);
    if (buffer->vram_of >= 0)
        vram_used[buffer->vram_of] -= buffer->window.size;
    tdelete(buffer, &buffers, compare_buffers);
    free(buffer);
    return 0;
}

static int change_mapping(KfdMap *request, bool is_mapped) {
    Buffer *buffer = buffer_with_handle(request->handle);
    if (!buffer)
        return ENOMEM;
    for (; request->done < request->count; request->done++) {
        int gpu = gpu_with_id(request->gpu_ids[request->done]);
        if (gpu < 0)
            return EINVAL;
        buffer->mapped_to = (buffer->mapped_to & ~(1u << gpu)) | (uint32_t)is_mapped << gpu;
    }
    return 0;
}

int buffer_map(KfdMap *request) { return change_mapping(request, true); }

int buffer_unmap(KfdMap *request) { return change_mapping(request, false); }

int available_memory(KfdAvailable *request) {
    int gpu = gpu_with_id(request->gpu_id);
    if (gpu < 0)
        return EINVAL;
    request->bytes = (settings()->gpu_bytes - vram_used[gpu]) & -(uint64_t)VRAM_GRANULE;
    return 0;
}
