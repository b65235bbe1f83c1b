// The emulated device files. One sparse memfd is all of them, so mmap needs no hook: the offsets
// that the driver hands out are offsets in that file.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PAGE_BYTES = 4096, DOORBELL_PAGE_BYTES = 8192 };

// A new descriptor, as open gives.
int device_open(void);
bool is_device(int descriptor);

// A forked child shares the file, but has neither the GPUs' thread nor the right to use them.
bool is_device_owner(void);

// Takes zeroed pages of the file, and gives their offset and a view of them.
uint8_t *device_take_pages(uint64_t size, uint64_t *offset);
void device_drop_pages(uint8_t *view, uint64_t size, uint64_t offset);

// The GPUs' thread holds this while it works, so that no memory or queue vanishes under it.
void device_lock(void);
void device_unlock(void);
