"""HIP's flags, attributes and statuses. Attributes go by their HIP names in snake case."""

from enum import IntFlag


class HostMallocFlag(IntFlag):
    PORTABLE = 0x1
    MAPPED = 0x2
    WRITE_COMBINED = 0x4
    NUMA_USER = 0x2000_0000
    COHERENT = 0x4000_0000
    NON_COHERENT = 0x8000_0000


class HostRegisterFlag(IntFlag):
    PORTABLE = 0x1
    MAPPED = 0x2
    IO_MEMORY = 0x4
    COARSE_GRAINED = 0x8


class StreamFlag(IntFlag):
    NON_BLOCKING = 0x1


class EventFlag(IntFlag):
    BLOCKING_SYNC = 0x1
    DISABLE_TIMING = 0x2
    INTERPROCESS = 0x4
    DISABLE_SYSTEM_FENCE = 0x2000_0000
    RELEASE_TO_DEVICE = 0x4000_0000
    RELEASE_TO_SYSTEM = 0x8000_0000


POOL_REUSE_ATTRIBUTES = (
    "reuse_follow_event_dependencies",
    "reuse_allow_opportunistic",
    "reuse_allow_internal_dependencies",
)
"""These hold an int32. The other pool attributes hold a uint64."""

POOL_ATTRIBUTES = (
    *POOL_REUSE_ATTRIBUTES,
    "release_threshold",
    "reserved_mem_current",
    "reserved_mem_high",
    "used_mem_current",
    "used_mem_high",
)

DEVICE_ATTRIBUTES = (
    "asic_revision",
    "async_engine_count",
    "can_map_host_memory",
    "can_use_host_pointer_for_registered_mem",
    "clock_rate",
    "compute_capability_major",
    "compute_capability_minor",
    "compute_mode",
    "concurrent_kernels",
    "concurrent_managed_access",
    "cooperative_launch",
    "ecc_enabled",
    "fine_grain_support",
    "host_native_atomic_supported",
    "host_numa_id",
    "host_register_supported",
    "integrated",
    "is_large_bar",
    "is_multi_gpu_board",
    "kernel_exec_timeout",
    "l2_cache_size",
    "managed_memory",
    "max_block_dim_x",
    "max_block_dim_y",
    "max_block_dim_z",
    "max_grid_dim_x",
    "max_grid_dim_y",
    "max_grid_dim_z",
    "max_registers_per_block",
    "max_shared_memory_per_block",
    "max_threads_per_block",
    "max_threads_per_multi_processor",
    "memory_bus_width",
    "memory_clock_rate",
    "memory_pools_supported",
    "multiprocessor_count",
    "number_of_xccs",
    "pageable_memory_access",
    "pci_bus_id",
    "pci_device_id",
    "pci_domain_id",
    "stream_priorities_supported",
    "total_constant_memory",
    "unified_addressing",
    "virtual_memory_management_supported",
    "wall_clock_rate",
    "warp_size",
)

STATUSES = {
    1: "hipErrorInvalidValue",
    2: "hipErrorOutOfMemory",
    3: "hipErrorNotInitialized",
    4: "hipErrorDeinitialized",
    5: "hipErrorProfilerDisabled",
    6: "hipErrorProfilerNotInitialized",
    7: "hipErrorProfilerAlreadyStarted",
    8: "hipErrorProfilerAlreadyStopped",
    9: "hipErrorInvalidConfiguration",
    12: "hipErrorInvalidPitchValue",
    13: "hipErrorInvalidSymbol",
    17: "hipErrorInvalidDevicePointer",
    21: "hipErrorInvalidMemcpyDirection",
    35: "hipErrorInsufficientDriver",
    52: "hipErrorMissingConfiguration",
    53: "hipErrorPriorLaunchFailure",
    98: "hipErrorInvalidDeviceFunction",
    100: "hipErrorNoDevice",
    101: "hipErrorInvalidDevice",
    200: "hipErrorInvalidImage",
    201: "hipErrorInvalidContext",
    202: "hipErrorContextAlreadyCurrent",
    205: "hipErrorMapFailed",
    206: "hipErrorUnmapFailed",
    207: "hipErrorArrayIsMapped",
    208: "hipErrorAlreadyMapped",
    209: "hipErrorNoBinaryForGpu",
    210: "hipErrorAlreadyAcquired",
    211: "hipErrorNotMapped",
    212: "hipErrorNotMappedAsArray",
    213: "hipErrorNotMappedAsPointer",
    214: "hipErrorECCNotCorrectable",
    215: "hipErrorUnsupportedLimit",
    216: "hipErrorContextAlreadyInUse",
    217: "hipErrorPeerAccessUnsupported",
    218: "hipErrorInvalidKernelFile",
    219: "hipErrorInvalidGraphicsContext",
    300: "hipErrorInvalidSource",
    301: "hipErrorFileNotFound",
    302: "hipErrorSharedObjectSymbolNotFound",
    303: "hipErrorSharedObjectInitFailed",
    304: "hipErrorOperatingSystem",
    400: "hipErrorInvalidHandle",
    401: "hipErrorIllegalState",
    500: "hipErrorNotFound",
    600: "hipErrorNotReady",
    700: "hipErrorIllegalAddress",
    701: "hipErrorLaunchOutOfResources",
    702: "hipErrorLaunchTimeOut",
    704: "hipErrorPeerAccessAlreadyEnabled",
    705: "hipErrorPeerAccessNotEnabled",
    708: "hipErrorSetOnActiveProcess",
    709: "hipErrorContextIsDestroyed",
    710: "hipErrorAssert",
    712: "hipErrorHostMemoryAlreadyRegistered",
    713: "hipErrorHostMemoryNotRegistered",
    719: "hipErrorLaunchFailure",
    720: "hipErrorCooperativeLaunchTooLarge",
    801: "hipErrorNotSupported",
    900: "hipErrorStreamCaptureUnsupported",
    901: "hipErrorStreamCaptureInvalidated",
    902: "hipErrorStreamCaptureMerge",
    903: "hipErrorStreamCaptureUnmatched",
    904: "hipErrorStreamCaptureUnjoined",
    905: "hipErrorStreamCaptureIsolation",
    906: "hipErrorStreamCaptureImplicit",
    907: "hipErrorCapturedEvent",
    908: "hipErrorStreamCaptureWrongThread",
    910: "hipErrorGraphExecUpdateFailure",
    911: "hipErrorInvalidChannelDescriptor",
    912: "hipErrorInvalidTexture",
    914: "hipErrorInvalidResourceType",
    915: "hipErrorInvalidResourceConfiguration",
    916: "hipErrorStreamDetached",
    999: "hipErrorUnknown",
    1052: "hipErrorRuntimeMemory",
    1053: "hipErrorRuntimeOther",
    1054: "hipErrorInvalidClusterSize",
}

STATUS_ALIASES = {
    "hipErrorInitializationError": "hipErrorNotInitialized",
    "hipErrorInvalidResourceHandle": "hipErrorInvalidHandle",
    "hipErrorMapBufferObjectFailed": "hipErrorMapFailed",
    "hipErrorMemoryAllocation": "hipErrorOutOfMemory",
}
"""Older names that HIP still defines, with the same numbers."""
