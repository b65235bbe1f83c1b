"""Memory that graphs allocate and free."""

from planrunner.hip.calls.pools import PoolProperties
from planrunner.hip.kinds import (
    Address,
    Count,
    Creates,
    Cuda,
    CurrentDevice,
    Enum,
    InOut,
    Kind,
    List,
    Out,
    Ref,
    Size,
    Struct,
    length_of,
)
from planrunner.hip.node_params import NEW_NODE
from planrunner.hip.resources import DeviceMemory, Node, Pointer
from planrunner.hip.structs import AccessDescription
from planrunner.hip.table import Call

_Access = List(AccessDescription, "access_count")("For other GPUs.", default=None)


def _allocation_params(buffer: Kind, access: Kind = _Access) -> Struct:
    return Struct(
        "hipMemAllocNodeParams",
        pool=PoolProperties,
        access=access,
        access_count=Count.fixed(length_of("access")),
        size=Size,
        buffer=buffer,
    )


AllocationParams = _allocation_params(Pointer)
# ROCm gives back the caller's own pointer to `access`, which is freed by then.
_FoundParams = _allocation_params(Pointer, access=Address.fixed(0))
NewAllocationParams = _allocation_params(
    Creates(DeviceMemory, size="size", device=lambda a: a.pool.location.id)
)
Counter = Enum(
    "graph memory attribute",
    "hipGraphMemAttr",
    {"used_mem_current": 0, "used_mem_high": 1, "reserved_mem_current": 2, "reserved_mem_high": 3},
)

Call(
    "hipGraphAddMemAllocNode",
    "Add a node that allocates. Its `.params.buffer` has memory from a launch until a free.",
    **NEW_NODE,
    params=InOut(NewAllocationParams),
    needs="memory_pools_supported",
)
Call(
    "hipGraphMemAllocNodeGetParams",
    "An allocation node's parameters, with its buffer.",
    node=Node,
    params=Out(_FoundParams),
)
Call(
    "hipGraphAddMemFreeNode",
    "Add a node that frees what an allocation node allocated.",
    **NEW_NODE,
    buffer=Pointer,
)
Call(
    "hipGraphMemFreeNodeGetParams", "The buffer that a node frees.", node=Node, buffer=Out(Pointer)
)
Call(
    "hipDeviceGetGraphMemAttribute",
    "A count of the bytes that graphs have on a GPU.",
    device=CurrentDevice,
    attribute=Counter,
    value=Out(Size),
)
Call(
    "hipDeviceSetGraphMemAttribute",
    "Reset a high-water mark of the bytes that graphs have on a GPU.",
    device=CurrentDevice,
    attribute=Counter,
    value=Ref(Size)("Only 0 is valid.", default=0),
)
Call("hipDeviceGraphMemTrim", "Give graphs' unused memory back to a GPU.", device=CurrentDevice)
Call(
    "hipDrvGraphAddMemFreeNode",
    "Add a node that frees what an allocation node allocated, in the driver's style.",
    **NEW_NODE,
    buffer=Pointer,
    cuda=Cuda("cuGraphAddMemFreeNode"),
)
