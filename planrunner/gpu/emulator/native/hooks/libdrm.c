// What the runtime asks of libdrm_amdgpu. With these replaced, no graphics driver is needed.
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "driver/device.h"
#include "driver/objects.h"
#include "hooks/hook.h"
#include "report.h"

enum { FAMILY_AI = 141 }; // All of gfx9.
enum { HANDLE_KMS = 1, HANDLE_DMABUF = 2 };
enum { VA_MAP = 1, VA_UNMAP = 2 };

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

// Buffer objects. A failure is a negative errno.

typedef struct {
    Object *object;
    uint64_t size;
} Imported;

HOOK int amdgpu_bo_import(Device *device, int type, uint32_t dmabuf, Imported *imported) {
    if (type != HANDLE_DMABUF)
        refuse("the import of a buffer object by a handle of type %d", type);
    device_lock();
    Object *object = object_import(device_gpu(device->descriptor), dmabuf);
    device_unlock();
    if (!object)
        return -EINVAL;
    *imported = (Imported){object, object->pages->size};
    return 0;
}

HOOK int amdgpu_bo_export(Object *object, int type, uint32_t *handle) {
    if (type != HANDLE_KMS)
        refuse("the export of a buffer object by a handle of type %d", type);
    *handle = object->handle;
    return 0;
}

HOOK int amdgpu_bo_free(Object *object) {
    device_lock();
    object_release(object);
    device_unlock();
    return 0;
}

HOOK int amdgpu_bo_cpu_map(Object *object, void **address) {
    *address = object->pages->view;
    return 0;
}

// libdrm ignores the flags too, so a GPU can write to what was mapped for it only to read.
HOOK int amdgpu_bo_va_op(Object *object, uint64_t offset, uint64_t size, uint64_t address,
                         uint64_t flags, uint32_t operation) {
    (void)flags;
    if (operation != VA_MAP && operation != VA_UNMAP)
        refuse("the operation %u on a buffer object's addresses", operation);
    device_lock();
    int error = operation == VA_MAP ? object_map(object, offset, whole_pages(size), address)
                                    : object_unmap(object, address);
    device_unlock();
    return -error;
}

// Newer runtimes call these. The real ones would misread our Device and Object.
HOOK int amdgpu_bo_query_info(void) { refuse("a query of a buffer object"); }
HOOK int amdgpu_bo_set_metadata(void) { refuse("a buffer object's metadata"); }
HOOK int amdgpu_bo_va_op_raw(void) { refuse("a mapping through amdgpu_bo_va_op_raw"); }
