// The clocks that the driver reports and the GPUs read. They must agree.
#pragma once

#include <stdint.h>
#include <time.h>

enum { NANOSECONDS_PER_TICK = 10 };

static inline uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static inline uint64_t gpu_ticks(void) { return nanoseconds() / NANOSECONDS_PER_TICK; }
