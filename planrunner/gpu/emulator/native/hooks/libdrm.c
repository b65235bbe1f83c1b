// What the runtime asks of libdrm_amdgpu. With these replaced, no graphics driver is needed.
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "hooks/hook.h"
#include "report.h"

enum { FAMILY_AI = 141 }; // All of gfx9.

typedef struct {
    int descriptor;
} Device;

// The start of libdrm's amdgpu_gpu_info.
typedef struct {
    uint32_t asic_id, chip_revision, external_revision, family;
    uint64_t flags, engine_khz, memory_khz;
    uint32_t shader_engines, arrays_per_engine, quad_pipes, most_quad_pipes, cache_entries;
    uint32_t contexts, render_pipes, enabled_render_pipes, counter_khz;
} GpuInfo;

HOOK int amdgpu_device_initialize(int descriptor, uint32_t *major, uint32_t *minor,
                                  Device **device) {
    *major = 3;
    *minor = 57;
    *device = allocate(sizeof **device);
    (*device)->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return 0;
}

HOOK int amdgpu_device_deinitialize(Device *device) {
    close(device->descriptor);
    free(device);
    return 0;
}

HOOK int amdgpu_device_get_fd(Device *device) { return device->descriptor; }

HOOK const char *amdgpu_get_marketing_name(Device *device) {
    (void)device;
    return "Emulated AMD Instinct";
}

HOOK int amdgpu_query_gpu_info(Device *device, GpuInfo *info) {
    (void)device;
    *info = (GpuInfo){.family = FAMILY_AI, .counter_khz = 1000000 / NANOSECONDS_PER_TICK};
    return 0;
}

// The real one would misread our Device. Every use of a buffer object begins here.
HOOK int amdgpu_bo_import(void) { refuse("the sharing of memory between processes"); }
