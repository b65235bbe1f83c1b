// The part of /dev/kfd's interface that the emulator answers.
// Linux's own header differs between versions, and needs others that are seldom installed.
#pragma once

#include <stdint.h>

enum { KFD_IOCTL_TYPE = 'K', DRM_IOCTL_TYPE = 'd' };

enum {
    KFD_GET_VERSION = 0x01,
    KFD_CREATE_QUEUE = 0x02,
    KFD_DESTROY_QUEUE = 0x03,
    KFD_SET_MEMORY_POLICY = 0x04,
    KFD_GET_CLOCK_COUNTERS = 0x05,
    KFD_UPDATE_QUEUE = 0x07,
    KFD_CREATE_EVENT = 0x08,
    KFD_DESTROY_EVENT = 0x09,
    KFD_SET_EVENT = 0x0a,
    KFD_RESET_EVENT = 0x0b,
    KFD_WAIT_EVENTS = 0x0c,
    KFD_SET_SCRATCH_BACKING = 0x11,
    KFD_GET_TILE_CONFIG = 0x12,
    KFD_SET_TRAP_HANDLER = 0x13,
    KFD_GET_APERTURES = 0x14,
    KFD_ACQUIRE_VM = 0x15,
    KFD_ALLOCATE = 0x16,
    KFD_FREE = 0x17,
    KFD_MAP = 0x18,
    KFD_UNMAP = 0x19,
    KFD_SET_CU_MASK = 0x1a,
    KFD_SVM = 0x20,
    KFD_SET_XNACK_MODE = 0x21,
    KFD_AVAILABLE_MEMORY = 0x23,
    KFD_EXPORT_DMABUF = 0x24,
    KFD_RUNTIME_ENABLE = 0x25,
    KFD_DEBUG_TRAP = 0x26,
};

typedef struct {
    uint32_t major, minor;
} KfdVersion;

typedef struct {
    uint64_t gpu, cpu, system, system_frequency;
} KfdClocks;

typedef struct {
    uint64_t lds_base, lds_limit, scratch_base, scratch_limit, base, limit;
    uint32_t gpu_id;
} KfdAperture;

typedef struct {
    KfdAperture *apertures;
    uint32_t count;
} KfdApertures;

// Memory

enum {
    KFD_MEMORY_VRAM = 1 << 0,
    KFD_MEMORY_USER = 1 << 2,
};
#define KFD_MEMORY_WRITABLE (UINT32_C(1) << 31)

typedef struct {
    uint64_t address, size, handle;
    uint64_t mmap_offset; // For user memory, the CPU's address of it.
    uint32_t gpu_id, flags;
} KfdAllocate;

typedef struct {
    uint64_t handle;
    const uint32_t *gpu_ids;
    uint32_t count, done;
} KfdMap;

typedef struct {
    uint64_t bytes;
    uint32_t gpu_id;
} KfdAvailable;

enum { KFD_SVM_SET, KFD_SVM_GET };
enum { KFD_SVM_ACCESS = 2, KFD_SVM_ACCESS_IN_PLACE = 3 };

typedef struct {
    uint64_t address, size;
    uint32_t operation, count;
    struct {
        uint32_t type, value;
    } attributes[];
} KfdSvm;

// Queues

enum { KFD_QUEUE_PM4 = 0, KFD_QUEUE_AQL = 2 }; // The others are kinds of SDMA.

typedef struct {
    uint64_t ring, write_pointer, read_pointer, doorbell_offset;
    uint32_t ring_size, gpu_id, type, percentage, priority, id;
} KfdCreateQueue;

// Events

enum { KFD_EVENT_SIGNAL = 0, KFD_EVENT_DEBUG = 5, KFD_EVENT_MEMORY = 8 };
enum { KFD_SIGNAL_EVENTS = 4096 };
enum { KFD_WAIT_COMPLETE, KFD_WAIT_TIMEOUT };

typedef struct {
    uint64_t page_offset;
    uint32_t trigger_data, type, auto_reset, node, id, slot;
} KfdCreateEvent;

typedef struct {
    uint32_t not_present, read_only, no_execute, imprecise;
    uint64_t address;
    uint32_t gpu_id, error_type;
} KfdMemoryFault;

typedef struct {
    union {
        KfdMemoryFault fault;
        uint64_t last_age; // Of a signal event. 0 if the waiter keeps no count.
    };
    uint64_t extension;
    uint32_t id;
} KfdEventData;

typedef struct {
    KfdEventData *events;
    uint32_t count, wait_for_all, timeout_ms, result;
} KfdWait;
