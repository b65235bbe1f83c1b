#include "driver/ioctl.h"

#include <errno.h>

#include "clock.h"
#include "driver/device.h"
#include "driver/events.h"
#include "driver/gws.h"
#include "driver/memory.h"
#include "driver/objects.h"
#include "driver/svm.h"
#include "queues/scheduler.h"
#include "report.h"
#include "settings.h"

// 1.14 brought event ages, without which a second waiter on a signal spins. The runtime offers
// virtual memory from 1.15.
static int get_version(KfdVersion *version) {
    *version = (KfdVersion){1, 15};
    return 0;
}

// Each GPU can address all of user space, so the runtime takes its addresses with plain mmap.
static int get_apertures(KfdApertures *request) {
    request->count = settings()->gpu_count;
    for (uint32_t gpu = 0; request->apertures && gpu < request->count; gpu++)
        request->apertures[gpu] = (KfdAperture){.lds_base = LDS_APERTURE,
                                                .lds_limit = LDS_APERTURE + UINT32_MAX,
                                                .scratch_base = SCRATCH_APERTURE,
                                                .scratch_limit = SCRATCH_APERTURE + UINT32_MAX,
                                                .base = 0x10000,
                                                .limit = (UINT64_C(1) << 47) - 1,
                                                .gpu_id = FIRST_GPU_ID + gpu};
    return 0;
}

static int get_clocks(KfdClocks *clocks) {
    uint64_t now = nanoseconds();
    *clocks = (KfdClocks){now / NANOSECONDS_PER_TICK, now, now, 1000000000};
    return 0;
}

// A negative mode only asks. These GPUs cannot retry after a page fault.
static int set_xnack_mode(int32_t *mode) {
    if (*mode > 0)
        return EPERM;
    *mode = 0;
    return 0;
}

// The requests that change what the GPUs' thread reads.
static int answer_locked(unsigned number, void *argument) {
    switch (number) {
    case KFD_ALLOCATE:
        return buffer_allocate(argument);
    case KFD_FREE:
        return buffer_free(*(uint64_t *)argument);
    case KFD_MAP:
        return buffer_map(argument);
    case KFD_UNMAP:
        return buffer_unmap(argument);
    case KFD_AVAILABLE_MEMORY:
        return available_memory(argument);
    case KFD_CREATE_QUEUE:
        return queue_create(argument);
    case KFD_DESTROY_QUEUE:
        return queue_destroy(*(uint32_t *)argument);
    case KFD_EXPORT_DMABUF:
        return buffer_export_dmabuf(argument);
    case KFD_GET_DMABUF_INFO:
        return describe_dmabuf(argument);
    case KFD_IMPORT_DMABUF:
        return buffer_import_dmabuf(argument);
    case KFD_IPC_EXPORT:
        return buffer_export_ipc(argument);
    case KFD_IPC_IMPORT:
        return buffer_import_ipc(argument);
    default:
        refuse("the driver's request %#x", number);
    }
}

static int lock_and_answer(unsigned number, void *argument) {
    device_lock();
    int error = answer_locked(number, argument);
    forget_windows();
    device_unlock();
    return error;
}

int graphics_ioctl(unsigned number, void *argument) {
    if (number != DRM_GEM_MMAP)
        refuse("the graphics driver's request %#x", number);
    device_lock();
    int error = object_mmap_offset(argument);
    device_unlock();
    return error;
}

int driver_ioctl(unsigned number, void *argument) {
    if (!is_device_owner())
        return EBADF;
    switch (number) {
    case KFD_GET_VERSION:
        return get_version(argument);
    case KFD_GET_APERTURES:
        return get_apertures(argument);
    case KFD_GET_CLOCK_COUNTERS:
        return get_clocks(argument);
    case KFD_SET_XNACK_MODE:
        return set_xnack_mode(argument);
    case KFD_ALLOCATE_GWS:
        return gws_allocate(argument);
    case KFD_SVM:
        return svm_request(argument);
    case KFD_CREATE_EVENT:
        return event_create(argument);
    case KFD_DESTROY_EVENT:
        return event_destroy(*(uint32_t *)argument);
    case KFD_SET_EVENT:
        return event_set(*(uint32_t *)argument);
    case KFD_RESET_EVENT:
        return event_reset(*(uint32_t *)argument);
    case KFD_WAIT_EVENTS:
        wake_gpus(); // The runtime is about to sleep, most likely on work that it has just queued.
        return events_wait(argument);
    case KFD_ALLOCATE: {
        int error = buffer_prepare(argument);
        return error ? error : lock_and_answer(number, argument);
    }
    // These set up hardware that has no counterpart here.
    case KFD_ACQUIRE_VM:
    case KFD_SET_MEMORY_POLICY:
    case KFD_SET_SCRATCH_BACKING:
    case KFD_SET_TRAP_HANDLER:
    case KFD_UPDATE_QUEUE:
    case KFD_SET_CU_MASK:
    case KFD_RUNTIME_ENABLE:
        return 0;
    // The runtime does without these.
    case KFD_GET_TILE_CONFIG:
    case KFD_DEBUG_TRAP:
        return EINVAL;
    default:
        return lock_and_answer(number, argument);
    }
}
