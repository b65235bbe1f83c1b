// The emulated device files. One sparse memfd is all of them, and the offsets that the driver hands
// out for mmap are offsets in it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PAGE_BYTES = 4096, DOORBELL_PAGE_BYTES = 8192, NO_GPU = -1 };
#define DEVICE_FILE_BYTES (UINT64_C(1) << 62)

static inline uint64_t whole_pages(uint64_t size) {
    return (size + PAGE_BYTES - 1) & -(uint64_t)PAGE_BYTES;
}

// A new descriptor, as open gives: of a GPU's render node, or with NO_GPU of /dev/kfd.
int device_open(int gpu);
int device_gpu(int descriptor);
int device_file(void);
bool is_device(int descriptor);
bool is_same_file(int descriptor, int other);

// Opens afresh what a descriptor of any process has open. -1 unless that is a device file.
int device_reopen(int process, int descriptor);

// A forked child shares the file, but has neither the GPUs' thread nor the right to use them.
bool is_device_owner(void);

// The start of a stretch of the file that has never been used.
uint64_t device_take_offsets(uint64_t size);

// The GPUs' thread holds this while it works, so that no memory or queue vanishes under it.
void device_lock(void);
void device_unlock(void);
bool holds_device_lock(void);
