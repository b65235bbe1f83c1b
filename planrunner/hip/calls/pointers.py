"""What the runtime knows of a pointer."""

from planrunner.hip.kinds import (
    Address,
    Array,
    Boolean,
    Choice,
    Cuda,
    Enum,
    Fills,
    Int,
    List,
    Out,
    Ref,
    Size,
    Struct,
    Unsigned,
    Unsigned64,
    length_of,
    padding,
)
from planrunner.hip.resources import Pointer
from planrunner.hip.structs import MemoryType
from planrunner.hip.table import Call

PointerAttributes = Struct(
    "hipPointerAttribute_t",
    type=MemoryType,
    device=Int,
    device_pointer=Address,
    host_pointer=Address,
    is_managed=Boolean,
    allocation_flags=Unsigned,
    # CUDA 13 added the reserved bytes. CUDA 12 leaves them alone.
    cuda=Cuda(
        "cudaPointerAttributes",
        "type device device_pointer host_pointer reserved",
        reserved=padding(64),
    ),
)
_Tokens = Array(Unsigned64, 2)
_VALUES = {
    "context": Address,
    "memory_type": MemoryType,
    "device_pointer": Address,
    "host_pointer": Address,
    "p2p_tokens": _Tokens,
    "sync_memops": Boolean,
    "buffer_id": Unsigned64,
    "is_managed": Boolean,
    "device_ordinal": Int,
    "is_legacy_hip_ipc_capable": Boolean,
    "range_start_addr": Address,
    "range_size": Size,
    "mapped": Boolean,
    "allowed_handle_types": Unsigned64,
    "is_gpu_direct_rdma_capable": Boolean,
    "access_flags": Unsigned,
    "mempool_handle": Address,
}
PointerAttribute = Enum(
    "attribute",
    "HIP_POINTER_ATTRIBUTE_",
    {name: number for number, name in enumerate(_VALUES, start=1)},
    cuda_prefixes="CU_POINTER_ATTRIBUTE_",
    cuda_spelt={"is_legacy_hip_ipc_capable": "CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE"},
)
PointerValue = Choice("attribute", _VALUES, otherwise=Unsigned64)

Call(
    "hipPointerGetAttributes",
    "What the runtime knows of a buffer. `.type` is host, device, managed or unregistered.",
    attributes=Out(PointerAttributes),
    buffer=Pointer,
)
Call(
    "hipPointerGetAttribute",
    "One fact about a buffer. An address is a number.",
    value=Out(PointerValue),
    attribute=PointerAttribute,
    buffer=Pointer,
    cuda=Cuda("cuPointerGetAttribute"),
)
Call(
    "hipDrvPointerGetAttributes",
    "Several facts about a buffer, as a mapping from each attribute to its value.",
    count=Unsigned.fixed(length_of("attributes")),
    attributes=List(PointerAttribute, "count"),
    results=Fills(List(Ref(_Tokens), "count")),  # No value is larger than the tokens.
    buffer=Pointer,
    cuda=Cuda("cuPointerGetAttributes"),
)
Call(
    "hipPointerSetAttribute",
    "Set an allocation's attribute. Only `sync_memops` can be set.",
    value=Ref(Boolean),
    attribute=PointerAttribute,
    buffer=Pointer,
    cuda=Cuda("cuPointerSetAttribute"),
)
Call(
    "hipMemGetAddressRange",
    "The allocation that a buffer is part of, as `.base` and `.size`.",
    base=Out(Pointer),
    size=Out(Size),
    buffer=Pointer,
    cuda=Cuda("cuMemGetAddressRange"),
)
Call(
    "hipMemPtrGetInfo",
    "The size of a buffer's allocation.",
    buffer=Pointer,
    size=Out(Size),
    cuda=None,
)
