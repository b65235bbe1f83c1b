// The emulated machine, as planrunner describes it in the environment.
#pragma once

#include <stdint.h>

enum { MAX_GPUS = 16, FIRST_GPU_ID = 1000 };

typedef struct {
    const char *root;         // The folder that stands for / in the driver's paths.
    const char *architecture; // gfx90a or gfx942.
    const char *comgr;        // The path of ROCm's libamd_comgr, which can disassemble.
    int gpu_count;
    uint64_t gpu_bytes;
} Settings;

const Settings *settings(void);

// The number of the GPU that the driver knows by this id, or -1.
int gpu_with_id(uint32_t id);
