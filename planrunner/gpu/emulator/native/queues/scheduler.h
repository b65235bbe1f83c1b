// One thread plays every GPU. A doorbell is a plain store, so it polls the queues, and naps.
#pragma once

#include "driver/kfd.h"

// These answer ioctls, with 0 or an errno. The device is locked.
int queue_create(KfdCreateQueue *request);
int queue_destroy(uint32_t id);

// Cuts the thread's nap short.
void wake_gpus(void);
