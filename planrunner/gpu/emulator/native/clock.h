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

// On CLOCK_MONOTONIC, for a timed wait.
static inline struct timespec deadline_after(uint64_t delay_ns) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t total = now.tv_nsec + delay_ns;
    return (struct timespec){now.tv_sec + total / 1000000000, total % 1000000000};
}
