// The driver's events, on which the runtime's threads sleep until a GPU interrupts them.
#pragma once

#include <stdbool.h>

#include "driver/kfd.h"

// These answer ioctls, with 0 or an errno.
int event_create(KfdCreateEvent *request);
int event_destroy(uint32_t id);
int event_set(uint32_t id);
int event_reset(uint32_t id);
int events_wait(KfdWait *request);

// The runtime then prints its usual "Memory access fault by GPU", and aborts.
void report_memory_fault(int gpu, uint64_t address, bool is_read_only);
