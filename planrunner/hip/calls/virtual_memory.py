"""Virtual memory: addresses and physical memory that are created separately, and then mapped."""

import ctypes

from planrunner.hip.kinds import (
    Address,
    Addresses,
    Byte,
    Count,
    Creates,
    Cuda,
    Enum,
    Frees,
    List,
    Memory,
    Out,
    Ref,
    Resource,
    Size,
    Struct,
    Unsigned16,
    Unsigned64,
    length_of,
    padding,
    size_of,
)
from planrunner.hip.structs import (
    Access,
    AccessDescription,
    AllocationType,
    HandleTypes,
    Location,
)
from planrunner.hip.table import Call

_SUPPORTED = "virtual_memory_management_supported"

ReservedAddresses = Memory("device", freed_by="hipMemAddressFree")
Range = Addresses("buffer")("Reserved addresses, or a slice of them.")
Physical = Resource("physical allocation", freed_by="hipMemRelease")
ExportedAs = HandleTypes("What the handle is.", default="posix_file_descriptor")
NoFlags = Unsigned64("It must be 0.", default=0)
Granularity = Enum(
    "granularity",
    "hipMemAllocationGranularity",
    {"minimum": 0, "recommended": 1},
    cuda_prefixes="CU_MEM_ALLOC_GRANULARITY_",
)
WideAccess = Enum(Access.noun, " ".join(Access.prefixes), Access.values, c_type=ctypes.c_uint64)
AllocationProperties = Struct(
    "hipMemAllocationProp",
    type=AllocationType,
    requested_handle_types=HandleTypes("How it can be exported."),
    location=Location,
    win32_handle_meta_data=Address.fixed(0),
    alloc_flags=Struct(
        "hipMemAllocationProp_struct_0",
        compression_type=Byte,
        gpu_direct_rdma_capable=Byte,
        usage=Unsigned16,
        cuda=Cuda(reserved=padding(4)),
    ),
    cuda=Cuda("CUmemAllocationProp"),
)
_Properties = Ref(AllocationProperties)("By default, memory on the current GPU.", default={})

Call(
    "hipMemGetAllocationGranularity",
    "The bytes of which sizes and offsets in virtual memory must be a multiple.",
    granularity=Out(Size),
    properties=_Properties,
    option=Granularity(default="minimum"),
    needs=_SUPPORTED,
    cuda=Cuda("cuMemGetAllocationGranularity"),
)
Call(
    "hipMemAddressReserve",
    "Reserve addresses. The buffer has no memory until that is mapped, and access to it is set.",
    buffer=Creates(ReservedAddresses, size="size"),
    size=Size,
    alignment=Size("A power of two, or 0.", default=0),
    address=Address("Where it should start, as a hint.", default=0),
    flags=NoFlags,
    needs=_SUPPORTED,
    cuda=Cuda("cuMemAddressReserve"),
)
Call(
    "hipMemAddressFree",
    "Give back reserved addresses, once nothing is mapped at them.",
    buffer=Frees(Range),
    size=Size(default=size_of("buffer")),
    cuda=Cuda("cuMemAddressFree"),
)
Call(
    "hipMemCreate",
    "Make physical memory, to be mapped later.",
    handle=Creates(Physical),
    size=Size,
    properties=_Properties,
    flags=NoFlags,
    needs=_SUPPORTED,
    cuda=Cuda("cuMemCreate"),
)
Call(
    "hipMemRelease",
    "Release a handle to physical memory, which is freed once it has no handle and no mapping.",
    handle=Frees(Physical),
    cuda=Cuda("cuMemRelease"),
)
Call(
    "hipMemMap",
    "Map physical memory at reserved addresses.",
    buffer=Range(spans="size"),
    size=Size(default=size_of("buffer")),
    offset=Size("Into the physical memory. It must be 0.", default=0),
    handle=Physical,
    flags=NoFlags,
    cuda=Cuda("cuMemMap"),
)
Call(
    "hipMemUnmap",
    "Undo `hip.mem_map`.",
    buffer=Range(spans="size"),
    size=Size(default=size_of("buffer")),
    cuda=Cuda("cuMemUnmap"),
)
Call(
    "hipMemSetAccess",
    "Say which GPUs may read and write mapped addresses.",
    buffer=Range(spans="size"),
    size=Size(default=size_of("buffer")),
    access=List(AccessDescription, "count")("By default, the current GPU may do both.", default={}),
    count=Count.fixed(length_of("access")),
    cuda=Cuda("cuMemSetAccess"),
)
Call(
    "hipMemGetAccess",
    "A GPU's access to a mapped address: none, read or read_write.",
    access=Out(WideAccess),
    location=Ref(Location)("By default, the current GPU.", default={}),
    buffer=Range,
    cuda=Cuda("cuMemGetAccess"),
)
Call(
    "hipMemGetAllocationPropertiesFromHandle",
    "The properties with which physical memory was made.",
    properties=Out(AllocationProperties),
    handle=Physical,
    cuda=Cuda("cuMemGetAllocationPropertiesFromHandle"),
)
Call(
    "hipMemRetainAllocationHandle",
    "Another handle to the physical memory that is mapped at an address.",
    handle=Creates(Physical),
    buffer=Range,
    cuda=Cuda("cuMemRetainAllocationHandle"),
)
Call(
    "hipMemExportToShareableHandle",
    "A file descriptor for physical memory, to pass to `spawn`. It is closed after the case.",
    shareable_handle=Out(Address),
    handle=Physical,
    handle_type=ExportedAs,
    flags=NoFlags,
    cuda=Cuda("cuMemExportToShareableHandle"),
)
Call(
    "hipMemImportFromShareableHandle",
    "A handle to exported physical memory. Before HIP 7.1, the descriptor is passed by address.",
    handle=Creates(Physical),
    shareable_handle=Address("The result of `hip.mem_export_to_shareable_handle`."),
    handle_type=ExportedAs,
    needs=_SUPPORTED,
    cuda=Cuda("cuMemImportFromShareableHandle"),
)
