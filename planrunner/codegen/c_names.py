"""The names in the vendors' headers that do not follow from the table's by rule."""

FIELDS = {
    "ARRAY_DESCRIPTOR ARRAY3D_DESCRIPTOR MEMCPY3D Memcpy2D MEMCPY2D": {
        "width": "Width",
        "height": "Height",
        "depth": "Depth",
        "format": "Format",
        "num_channels": "NumChannels",
        "flags": "Flags",
        "width_in_bytes": "WidthInBytes",
        "src_lod": "srcLOD",
        "dst_lod": "dstLOD",
    },
    "MemAllocNodeParams": {
        "pool": "poolProps",
        "access": "accessDescs",
        "access_count": "accessDescCount",
        "size": "bytesize",
        "buffer": "dptr",
    },
    "KernelNodeParams": {
        "function": "func",
        "grid": "gridDim",
        "block": "blockDim",
        "args": "kernelParams",
        "shared_bytes": "sharedMemBytes",
    },
    "KERNEL_NODE_PARAMS": {
        "function": "func",
        "grid": "gridDim*",
        "block": "blockDim*",
        "args": "kernelParams",
        "shared_bytes": "sharedMemBytes",
    },
    "FunctionLaunchParams": {
        "grid": "gridDim*",
        "block": "blockDim*",
        "stream": "hStream",
        "args": "kernelParams",
        "shared_bytes": "sharedMemBytes",
    },
    "AccessPolicyWindow": {
        "buffer": "base_ptr",
        "size": "num_bytes",
        "hit_property": "hitProp",
        "miss_property": "missProp",
    },
    "HostNodeParams": {"function": "fn", "callback": "userData"},
    "MemcpyNodeParams": {"copy": "copyParams"},
    "MemAllocationProp": {"requested_handle_types": "requestedHandleType"},
    "MemAllocationProp_struct_0": {"gpu_direct_rdma_capable": "gpuDirectRDMACapable"},
    "TextureDesc": {"srgb": "sRGB"},
    "DeviceProp DeviceProp_tR0600": {
        "ecc_enabled": "ECCEnabled",
        "multi_gpu_board_group_id": "multiGpuBoardGroupID",
        "pci_bus_id": "pciBusID",
        "pci_device_id": "pciDeviceID",
        "pci_domain_id": "pciDomainID",
        "gpu_direct_rdma_supported": "gpuDirectRDMASupported",
        "gpu_direct_rdma_flush_writes_options": "gpuDirectRDMAFlushWritesOptions",
        "gpu_direct_rdma_writes_ordering": "gpuDirectRDMAWritesOrdering",
    },
    "DeviceProp": {
        "sparse_hip_array_supported": "sparseCudaArraySupported",
        "deferred_mapping_hip_array_supported": "deferredMappingCudaArraySupported",
    },
}
"""Irregular field names, by struct name without the vendor's prefix.

A `*` stands for X, Y or Z, where C has three fields for the table's one. Any other field is the
table's in camel case.
"""

CASES = {
    "GraphNodeParams": {
        "graph": "graph.graph",
        "mem_alloc": "alloc",
        "mem_free": "free.dptr",
        "wait_event": "eventWait.event",
        "event_record": "eventRecord.event",
        **{name: name for name in ("kernel", "memcpy", "memset", "host")},
    },
    "ResourceDesc": {
        "array": "res.array.array",
        "mipmapped_array": "res.mipmap.mipmap",
        "linear": "res.linear",
        "pitch_2d": "res.pitch2D",
    },
    "RESOURCE_DESC": {
        "array": "res.array.hArray",
        "mipmapped_array": "res.mipmap.hMipmappedArray",
        "linear": "res.linear",
        "pitch_2d": "res.pitch2D",
    },
}
"""The members of unions."""

WORDS = {
    "NoCu": "NoCU",
    "GpuDirectRdmaWithHipVmm": "GPUDirectRDMAWithHipVMM",
    "BoardGroupId": "BoardGroupID",
    "AttributePciDomainId": "AttributePciDomainID",
    "hipLimitScratch": "hipExtLimitScratch",
    "AttrReuse": "Reuse",
    "MallocFineGrained": "MallocFinegrained",
    "hipHostRegisterCoarse": "hipExtHostRegisterCoarse",
    "Compressed6h": "Compressed6H",
    "PITCH_2D": "PITCH2D",
    "cudaHostMalloc": "cudaHostAlloc",
    "cudaDevAttrMaxBlocksPerMultiProcessor": "cudaDevAttrMaxBlocksPerMultiprocessor",
    "cudaDevAttrMultiprocessorCount": "cudaDevAttrMultiProcessorCount",
}
"""Parts of constants' names, as the rule would spell them and as the headers do."""

HANDLES = {
    "buffer": ("void*", "void*"),
    "callback": ("void*", "void*"),
    "pointer": ("void*", "void*"),
    "stream": ("hipStream_t", "cudaStream_t"),
    "event": ("hipEvent_t", "cudaEvent_t"),
    "context": ("hipCtx_t", "CUcontext"),
    "pool": ("hipMemPool_t", "cudaMemPool_t"),
    "module": ("hipModule_t", "CUmodule"),
    "function": ("hipFunction_t", "CUfunction"),
    "array": ("hipArray_t", "cudaArray_t"),
    "mipmap": ("hipMipmappedArray_t", "cudaMipmappedArray_t"),
    "graph": ("hipGraph_t", "cudaGraph_t"),
    "node": ("hipGraphNode_t", "cudaGraphNode_t"),
    "exec": ("hipGraphExec_t", "cudaGraphExec_t"),
    "user object": ("hipUserObject_t", "cudaUserObject_t"),
    "texture": ("hipTextureObject_t", "cudaTextureObject_t"),
    "surface": ("hipSurfaceObject_t", "cudaSurfaceObject_t"),
    "physical allocation": ("hipMemGenericAllocationHandle_t", "CUmemGenericAllocationHandle"),
}
"""HIP's type and CUDA's, by the table's noun."""

OPAQUE = {
    "Uuid": ("hipUUID", "CUuuid"),
    "MemHandle": ("hipIpcMemHandle_t", "cudaIpcMemHandle_t"),
    "EventHandle": ("hipIpcEventHandle_t", "cudaIpcEventHandle_t"),
    "Pointer": ("hipMemPoolPtrExportData", "cudaMemPoolPtrExportData"),
}
"""The C types of opaque structs, by the end of the function's name."""

DRIVERS_STRUCTS = {
    "cudaMemsetParams": "CUDA_MEMSET_NODE_PARAMS",
    "cudaMemAccessDesc": "CUmemAccessDesc",
    "cudaMemLocation": "CUmemLocation",
}

CUDA_STATUSES = {
    "OutOfMemory": "MemoryAllocation",
    "NotInitialized": "InitializationError",
    "Deinitialized": "CudartUnloading",
    "InsufficientDriver": "InsufficientDriver CallRequiresNewerDriver",
    "InvalidImage": "InvalidKernelImage",
    "InvalidContext": "DeviceUninitialized",
    "MapFailed": "MapBufferObjectFailed",
    "UnmapFailed": "UnmapBufferObjectFailed",
    "NoBinaryForGpu": "NoKernelImageForDevice",
    "ECCNotCorrectable": "ECCUncorrectable",
    "ContextAlreadyInUse": "DeviceAlreadyInUse",
    "InvalidKernelFile": "InvalidPtx UnsupportedPtxVersion",
    "InvalidHandle": "InvalidResourceHandle",
    "NotFound": "SymbolNotFound",
    "IllegalAddress": "IllegalAddress MisalignedAddress InvalidAddressSpace",
    "LaunchTimeOut": "LaunchTimeout",
    "LaunchFailure": "LaunchFailure HardwareStackError IllegalInstruction InvalidPc",
    **dict.fromkeys(("ContextAlreadyCurrent", "RuntimeMemory", "RuntimeOther"), ""),
    "StreamDetached": "917",  # CUDA 13.0 has no name for it.
}
"""What `gpu/nvidia/statuses.py` reports under each of HIP's names, where that is no namesake."""
