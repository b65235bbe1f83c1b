// Host and device memory, both of which are real pages of this process.
#include "standin.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NUMA_USER 0x20000000u
#define BOTH_COHERENCES 0xC0000000u
#define HOST_MALLOC_FLAGS (0x7u | NUMA_USER | BOTH_COHERENCES)
#define MAX_NODES 1024
#define BY_ADDRESS 4  // hipMemcpyDefault

static Range* ranges;

Range* find_range(const void* address) {
    EACH(range, ranges) if ((size_t)((char*)address - range->start) < range->size) return range;
    return NULL;
}

static bool fits(const void* address, size_t size) {
    Range* range = find_range(address);
    return !range || size <= (size_t)(range->start + range->size - (char*)address);
}

bool is_mapped(const void* address, size_t size) { return find_range(address) && fits(address, size); }

static size_t free_bytes(int device) {
    size_t left = GPU_BYTES;
    EACH(range, ranges) if (range->kind >= DEVICE && range->device == device) left -= range->size;
    return left;
}

int map_range(void** address, size_t size, Kind kind, int device, unsigned flags) {
    *address = NULL;
    if (!size) return SUCCESS;
    REQUIRE(size <= (kind == PINNED ? GPU_BYTES : free_bytes(device)), OUT_OF_MEMORY);
    int how = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* start = mmap(NULL, size, PROT_READ | PROT_WRITE, how, -1, 0);
    REQUIRE(start != MAP_FAILED, OUT_OF_MEMORY);
    ranges = NEW(Range, ranges, start, size, kind, device, flags);
    *address = start;
    return SUCCESS;
}

void drop_range(Range* range) {
    Range** link = &ranges;
    while (*link != range) link = &(*link)->next;
    *link = range->next;
    if (range->kind != REGISTERED) munmap(range->start, range->size);
    free(range);
}

// As the real calls that take memory away do, this waits for the device first.
static int release(void* address, Kind kind, int if_unknown) {
    wait_for_device(current_device);
    Range* range = find_range(address);
    REQUIRE(range && range->start == address && range->kind == kind, if_unknown);
    drop_range(range);
    return SUCCESS;
}

static void make_resident(char* start, size_t size) {
    for (uintptr_t at = (uintptr_t)start; at < (uintptr_t)start + size; at = (at | 4095) + 1)
        __atomic_fetch_or((volatile char*)at, 0, __ATOMIC_RELAXED);
}

// With numa_user under bind or preferred, the lowest node of the mask. Else the GPU's nearest.
static int pinned_node(unsigned flags) {
    int mode;
    uint64_t mask[MAX_NODES / 64] = {0};
    if (flags & NUMA_USER && !syscall(SYS_get_mempolicy, &mode, mask, MAX_NODES + 1, 0, 0) &&
        (mode == MPOL_BIND || mode == MPOL_PREFERRED))
        for (int node = 0; node < MAX_NODES; node++)
            if (mask[node / 64] >> node % 64 & 1) return node;
    return nearest_node(current_device);
}

int hipHostMalloc(void** address, size_t size, unsigned flags) {
    ENTER();
    REQUIRE(!(flags & ~HOST_MALLOC_FLAGS), INVALID_VALUE);
    REQUIRE((flags & BOTH_COHERENCES) != BOTH_COHERENCES, INVALID_VALUE);
    TRY(map_range(address, size, PINNED, current_device, flags));
    int node = pinned_node(flags);
    uint64_t mask[MAX_NODES / 64] = {0};
    mask[node / 64] = 1ull << node % 64;
    // Where this is refused, the pages land as any others would.
    syscall(SYS_mbind, *address, size, MPOL_PREFERRED, mask, MAX_NODES + 1, 0);
    make_resident(*address, size);
    return SUCCESS;
}

int hipHostFree(void* address) {
    ENTER();
    return address ? release(address, PINNED, INVALID_VALUE) : SUCCESS;
}

int hipHostRegister(char* address, size_t size, unsigned flags) {
    ENTER();
    REQUIRE(address && size && flags <= 0xF, INVALID_VALUE);
    EACH(range, ranges)
        REQUIRE(address >= range->start + range->size || range->start >= address + size,
                ALREADY_REGISTERED);
    make_resident(address, size);
    ranges = NEW(Range, ranges, address, size, REGISTERED, current_device, flags);
    return SUCCESS;
}

int hipHostUnregister(void* address) {
    ENTER();
    return address ? release(address, REGISTERED, NOT_REGISTERED) : INVALID_VALUE;
}

int hipHostGetDevicePointer(void** pointer, void* address, unsigned flags) {
    ENTER();
    Range* range = find_range(address);
    REQUIRE(range && range->kind < DEVICE && !flags, INVALID_VALUE);
    *pointer = address;
    return SUCCESS;
}

int hipHostGetFlags(unsigned* flags, void* address) {
    ENTER();
    Range* range = find_range(address);
    REQUIRE(range && range->kind < DEVICE, INVALID_VALUE);
    *flags = range->flags;
    return SUCCESS;
}

int hipMalloc(void** address, size_t size) {
    ENTER();
    return map_range(address, size, DEVICE, current_device, 0);
}

int hipFree(void* address) {
    ENTER();
    if (!address) return SUCCESS;
    Range* range = find_range(address);
    if (!range || range->kind != POOLED) return release(address, DEVICE, INVALID_VALUE);
    wait_for_device(range->device);
    return return_to_pool(address, NULL);
}

int hipMemGetInfo(size_t* left, size_t* total) {
    ENTER();
    *left = free_bytes(current_device), *total = GPU_BYTES;
    return SUCCESS;
}

typedef struct { int type, device; void *on_device, *on_host; int is_managed; } PointerAttributes;

int hipPointerGetAttributes(PointerAttributes* found, void* address) {
    ENTER();
    Range* range = find_range(address);
    if (!range) *found = (PointerAttributes){0, -2};
    else if (range->kind < DEVICE) *found = (PointerAttributes){1, range->device, address, address};
    else *found = (PointerAttributes){2, range->device, address};
    return SUCCESS;
}

static bool run_copy(Work* work) { return memmove(work->dst, work->src, work->count); }
static bool run_memset(Work* work) { return memset(work->dst, (int)work->value, work->count); }

static int copy(void* dst, void* src, size_t size, Stream* stream, bool wait) {
    TRY(find_stream(&stream));
    if (!size) return SUCCESS;
    REQUIRE(dst && src && fits(dst, size) && fits(src, size), INVALID_VALUE);
    uint64_t ticket = enqueue(stream, (Work){.run = run_copy, .dst = dst, .src = src, .count = size});
    bool is_pageable = !find_range(dst) || !find_range(src);
    if (wait || is_pageable) wait_for(ticket);
    return sticky_status;
}

int hipMemcpy(void* dst, void* src, size_t size, int kind) {
    ENTER();
    return kind == BY_ADDRESS ? copy(dst, src, size, NULL, true) : NOT_SUPPORTED;
}

int hipMemcpyAsync(void* dst, void* src, size_t size, int kind, Stream* stream) {
    ENTER();
    return kind == BY_ADDRESS ? copy(dst, src, size, stream, false) : NOT_SUPPORTED;
}

int hipMemcpyPeer(void* dst, int dst_device, void* src, int src_device, size_t size) {
    ENTER();
    REQUIRE(is_device(dst_device) && is_device(src_device), INVALID_DEVICE);
    return copy(dst, src, size, NULL, true);
}

int hipMemset(void* dst, int byte, size_t size) {
    ENTER();
    if (!size) return SUCCESS;
    REQUIRE(is_mapped(dst, size), INVALID_VALUE);
    Stream* stream = NULL;
    TRY(find_stream(&stream));
    enqueue(stream, (Work){.run = run_memset, .dst = dst, .count = size, .value = byte & 0xFF});
    return SUCCESS;
}
