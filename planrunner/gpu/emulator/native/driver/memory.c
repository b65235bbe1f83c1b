#include "driver/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "driver/device.h"
#include "driver/pages.h"
#include "driver/svm.h"
#include "report.h"
#include "settings.h"

#ifndef MADV_POPULATE_WRITE // Older C libraries lack the names.
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

enum { VRAM_GRANULE = 2 << 20 };

// A buffer that has no address, as virtual memory's have not, is given one above any GPU's reach.
#define FIRST_UNREACHABLE (UINT64_C(1) << 63)

typedef struct {
    Window window;
    Pages *pages;       // NULL for user memory.
    uint32_t mapped_to; // A bit for each GPU.
} Buffer;

static void *buffers; // A tree, by address. A buffer's handle is its address.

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

// Gives its handle.
static uint64_t add_buffer(Window window, Pages *pages) {
    static uint64_t next_unreachable = FIRST_UNREACHABLE;
    if (!window.start) {
        window.start = next_unreachable;
        next_unreachable += window.size;
    }
    svm_forget(window.start, window.size);
    Buffer *buffer = allocate(sizeof *buffer);
    *buffer = (Buffer){.window = window, .pages = pages};
    tsearch(buffer, &buffers, compare_buffers);
    return window.start;
}

int buffer_allocate(KfdAllocate *request) {
    int gpu = gpu_with_id(request->gpu_id);
    uint64_t address = request->address, size = whole_pages(request->size);
    trace("allocate %#" PRIx64 " bytes at %#" PRIx64 ", flags %#x", size, address, request->flags);
    if (gpu < 0 || !size)
        return EINVAL;
    if (address && buffer_overlapping(address, size))
        return EADDRINUSE;
    if (request->flags & KFD_MEMORY_VRAM && size > settings()->gpu_bytes - vram_used(gpu))
        return ENOMEM;

    Pages *pages = NULL;
    uint8_t *host = (uint8_t *)request->mmap_offset;
    if (!(request->flags & KFD_MEMORY_USER)) {
        pages = pages_allocate(size, request->gpu_id, request->flags);
        host = pages->view;
        request->mmap_offset = pages->mmap_offset;
    }
    request->handle =
        add_buffer((Window){address, size, host, request->flags & KFD_MEMORY_WRITABLE}, pages);
    return 0;
}

int buffer_free(uint64_t handle) {
    Buffer *buffer = buffer_with_handle(handle);
    if (!buffer)
        return EINVAL;
    if (buffer->mapped_to)
        return EBUSY;
    trace("free %#" PRIx64, handle);
    if (buffer->pages)
        pages_release(buffer->pages);
    tdelete(buffer, &buffers, compare_buffers);
    free(buffer);
    return 0;
}

static int change_mapping(KfdMap *request, bool is_mapped) {
    Buffer *buffer = buffer_with_handle(request->handle);
    if (!buffer)
        return ENOMEM;
    if (request->handle >= FIRST_UNREACHABLE)
        return EINVAL;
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
    request->bytes = (settings()->gpu_bytes - vram_used(gpu)) & -(uint64_t)VRAM_GRANULE;
    return 0;
}

// Sharing

// The driver does not share user memory.
static int find_exportable(uint64_t handle, Pages **pages) {
    const Buffer *buffer = buffer_with_handle(handle);
    *pages = buffer ? buffer->pages : NULL;
    return *pages ? 0 : buffer ? EPERM : EINVAL;
}

static int import(Pages *pages, uint64_t address, uint64_t *handle) {
    if (!pages)
        return EINVAL;
    trace("import %#" PRIx64 " bytes at %#" PRIx64, pages->size, address);
    if (address && buffer_overlapping(address, pages->size)) {
        pages_release(pages);
        return EADDRINUSE;
    }
    *handle = add_buffer((Window){address, pages->size, pages->view, true}, pages);
    return 0;
}

int buffer_export_dmabuf(KfdExportDmabuf *request) {
    Pages *pages;
    int error = find_exportable(request->handle, &pages);
    if (error)
        return error;
    int dmabuf = pages_export_dmabuf(pages);
    request->dmabuf = dmabuf;
    return dmabuf < 0 ? errno : 0;
}

int describe_dmabuf(KfdDmabufInfo *request) {
    Pages *pages = pages_import_dmabuf(request->dmabuf);
    if (!pages)
        return EINVAL;
    request->size = pages->size;
    request->metadata_size = 0;
    request->gpu_id = pages->gpu_id;
    request->flags = pages->flags & (KFD_MEMORY_VRAM | KFD_MEMORY_GTT | KFD_MEMORY_PUBLIC);
    pages_release(pages);
    return 0;
}

int buffer_import_dmabuf(KfdImportDmabuf *request) {
    return import(pages_import_dmabuf(request->dmabuf), request->address, &request->handle);
}

int buffer_export_ipc(KfdIpcExport *request) {
    Pages *pages;
    int error = find_exportable(request->handle, &pages);
    if (error)
        return error;
    PagesName name = pages_export(pages, request->flags);
    memcpy(request->name, &name, sizeof request->name);
    return 0;
}

int buffer_import_ipc(KfdIpcImport *request) {
    PagesName name;
    memcpy(&name, request->name, sizeof name);
    Pages *pages = pages_import(name);
    int error = import(pages, request->address, &request->handle);
    if (!error) {
        request->mmap_offset = pages->mmap_offset;
        request->flags = pages->note;
    }
    return error;
}
