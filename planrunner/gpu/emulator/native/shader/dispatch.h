// One launch of a kernel.
#pragma once

#include "gpu.h"

typedef struct Dispatch Dispatch;

// `packet` and `queue` are the GPU's addresses of the AQL packet and of its amd_queue_t.
// NULL after a fault.
Dispatch *dispatch_begin(int gpu, uint64_t packet, uint64_t queue, uint64_t id);

// Runs for a short slice, so that other queues get their turn.
Progress dispatch_run(Dispatch *dispatch);

void dispatch_end(Dispatch *dispatch);
