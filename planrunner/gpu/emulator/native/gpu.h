// What the parts of an emulated GPU share. All of them run on one thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Flat addresses with these upper halves are in a workgroup's LDS, or in a lane's private memory.
#define LDS_APERTURE (UINT64_C(1) << 48)
#define SCRATCH_APERTURE (UINT64_C(2) << 48)

typedef enum {
    BLOCKED, // It waits for something else, so the thread may sleep.
    WORKED,  // It got further, and has more to do.
    FAULTED, // It touched memory that it may not. The runtime has been told.
    FINISHED,
} Progress;

typedef enum { READ, WRITE } Access;

// Where these bytes of a GPU's address space are in ours. NULL, after a fault, if any is not.
// The pointer is good until the queue's step returns.
void *gpu_memory(int gpu, uint64_t address, uint64_t size, Access access);

// A stretch of a GPU's address space that is contiguous in ours.
typedef struct {
    uint64_t start, size;
    uint8_t *host;
    bool is_writable;
} Window;

// The window that holds an address, or NULL. It raises no fault, and is good until the next call.
const Window *gpu_window(int gpu, uint64_t address);

// The driver calls this when mappings change.
void forget_windows(void);

// A fault stops every queue of the process.
bool has_faulted(void);
