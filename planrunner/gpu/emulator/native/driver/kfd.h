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
    KFD_GET_DMABUF_INFO = 0x1c,
    KFD_IMPORT_DMABUF = 0x1d,
    KFD_ALLOCATE_GWS = 0x1e,
    KFD_SVM = 0x20,
    KFD_SET_XNACK_MODE = 0x21,
    KFD_AVAILABLE_MEMORY = 0x23,
    KFD_EXPORT_DMABUF = 0x24,
    KFD_RUNTIME_ENABLE = 0x25,
    KFD_DEBUG_TRAP = 0x26,
    KFD_IPC_IMPORT = 0x80, // Only the driver that AMD ships has these two.
    KFD_IPC_EXPORT = 0x81,
};

enum { DRM_GEM_MMAP = 0x41 };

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
    KFD_MEMORY_GTT = 1 << 1,
    KFD_MEMORY_USER = 1 << 2,
    KFD_MEMORY_PUBLIC = 1 << 29,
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

typedef struct {
    uint64_t handle;
    uint32_t flags, dmabuf;
} KfdExportDmabuf;

typedef struct {
    uint64_t size, metadata;
    uint32_t metadata_size, gpu_id, flags, dmabuf;
} KfdDmabufInfo;

typedef struct {
    uint64_t address, handle;
    uint32_t gpu_id, dmabuf;
} KfdImportDmabuf;

typedef struct {
    uint64_t handle;
    uint32_t name[4], gpu_id, flags;
} KfdIpcExport;

typedef struct {
    uint64_t handle, address, mmap_offset;
    uint32_t name[4], gpu_id, flags;
} KfdIpcImport;

// Shared virtual memory

enum { KFD_SVM_SET, KFD_SVM_GET };
enum {
    KFD_SVM_PREFERRED,
    KFD_SVM_PREFETCH,
    KFD_SVM_ACCESS,
    KFD_SVM_IN_PLACE,
    KFD_SVM_NO_ACCESS,
    KFD_SVM_SET_FLAGS,
    KFD_SVM_CLEAR_FLAGS,
    KFD_SVM_GRANULARITY,
};
enum { KFD_SVM_HOST_ACCESS = 1 << 0, KFD_SVM_COHERENT = 1 << 1, KFD_SVM_READ_ONLY = 1 << 3 };

// A location is one of these, or a GPU's id.
#define KFD_SVM_HOST 0
#define KFD_SVM_NOWHERE UINT32_MAX

typedef struct {
    uint32_t type, value;
} KfdSvmAttribute;

typedef struct {
    uint64_t address, size;
    uint32_t operation, count;
    KfdSvmAttribute attributes[];
} KfdSvm;

// Queues

enum { KFD_QUEUE_PM4 = 0, KFD_QUEUE_AQL = 2 }; // The others are kinds of SDMA.

typedef struct {
    uint64_t ring, write_pointer, read_pointer, doorbell_offset;
    uint32_t ring_size, gpu_id, type, percentage, priority, id;
} KfdCreateQueue;

typedef struct {
    uint32_t queue, count, first;
} KfdAllocateGws;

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
