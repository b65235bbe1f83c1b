// A ring of packets that the runtime writes and a GPU consumes.
#pragma once

#include "gpu.h"
#include "shader/dispatch.h"

typedef struct Queue {
    Progress (*step)(struct Queue *); // Works on the first packet. NULL if the queue is unused.
    int gpu;
    uint64_t ring, ring_size;
    uint64_t read_pointer, write_pointer; // The GPU's addresses of the two counters.
    uint64_t began;                       // When the first packet started, or 0.
    Dispatch *running;
} Queue;

// Kernels and barriers. The counters count packets.
Progress aql_step(Queue *queue);

// Copies and fills. The counters count bytes.
Progress sdma_step(Queue *queue);

// The runtime's threads share these words with us.
#define LOAD(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define STORE(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
