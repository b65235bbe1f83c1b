"""Memory pools and stream-ordered allocation."""

import ctypes

from planrunner.hip.kinds import (
    Address,
    Boolean,
    BytesOrTruth,
    Choice,
    Count,
    Creates,
    CurrentDevice,
    Enum,
    Frees,
    Int,
    List,
    Out,
    Ref,
    Size,
    Struct,
    length_of,
    padding,
)
from planrunner.hip.resources import DeviceMemory, Pointer, Pool, Stream
from planrunner.hip.structs import Access, AccessDescription, AllocationType, HandleTypes, Location
from planrunner.hip.table import Call

PoolAttribute = Enum(
    "pool attribute",
    "hipMemPoolAttr hipMemPool",
    {
        "reuse_follow_event_dependencies": 1,
        "reuse_allow_opportunistic": 2,
        "reuse_allow_internal_dependencies": 3,
        "release_threshold": 4,
        "reserved_mem_current": 5,
        "reserved_mem_high": 6,
        "used_mem_current": 7,
        "used_mem_high": 8,
    },
)
POOL_ATTRIBUTES = tuple(PoolAttribute.values)
POOL_REUSE_ATTRIBUTES = tuple(name for name in POOL_ATTRIBUTES if name.startswith("reuse_"))
Setting = BytesOrTruth(ctypes.c_size_t)
PoolProperties = Struct(
    "hipMemPoolProps",
    alloc_type=AllocationType,
    handle_types=HandleTypes,
    location=Location,
    win32_security_attributes=Address.fixed(0),
    max_size=Size("0 is no limit."),
    reserved=padding(56),
)

Call(
    "hipMemPoolCreate",
    "Make a pool of device memory.",
    pool=Creates(Pool, device=lambda a: a.properties.location.id),
    properties=Ref(PoolProperties),
)
Call("hipMemPoolDestroy", "Destroy a pool.", pool=Frees(Pool))
Call(
    "hipDeviceGetDefaultMemPool",
    "The pool that `hip.malloc_async` starts with.",
    pool=Out(Pool, device=lambda a: a.device),
    device=CurrentDevice,
)
Call(
    "hipDeviceGetMemPool",
    "The pool that `hip.malloc_async` now uses.",
    pool=Out(Pool, device=lambda a: a.device),
    device=CurrentDevice,
)
Call(
    "hipDeviceSetMemPool",
    "Choose the pool that `hip.malloc_async` uses.",
    device=CurrentDevice,
    pool=Pool,
    taints=True,
)
Call(
    "hipMemPoolSetAccess",
    "Say which GPUs can reach a pool's memory.",
    pool=Pool,
    access=List(AccessDescription, "count"),
    count=Count.fixed(length_of("access")),
)
Call(
    "hipMemPoolGetAccess",
    "What a GPU may do with a pool's memory.",
    access=Out(Access),
    pool=Pool,
    location=Ref(Location)(default={}),
)
Call(
    "hipMemPoolSetAttribute",
    "Set an attribute of a pool.",
    pool=Pool,
    attribute=PoolAttribute,
    value=Ref(Choice("attribute", dict.fromkeys(POOL_REUSE_ATTRIBUTES, Boolean), Setting))(
        "Bytes, or true or false for a reuse attribute."
    ),
)
Call(
    "hipMemPoolGetAttribute",
    "An attribute of a pool.",
    pool=Pool,
    attribute=PoolAttribute,
    value=Out(Choice("attribute", dict.fromkeys(POOL_REUSE_ATTRIBUTES, Int), Size)),
)
Call(
    "hipMemPoolTrimTo",
    "Give a pool's unused memory back to the device.",
    pool=Pool,
    min_bytes_to_hold=Size,
)
Call(
    "hipMallocAsync",
    "Allocate from the GPU's current pool, in stream order.",
    buffer=Creates(DeviceMemory, size="size", device=lambda a: a.stream.device),
    size=Size,
    stream=Stream,
    taints=True,
)
Call(
    "hipMallocFromPoolAsync",
    "Allocate from a pool, in stream order.",
    buffer=Creates(DeviceMemory, size="size", device=lambda a: a.pool.device),
    size=Size,
    pool=Pool,
    stream=Stream,
)
Call(
    "hipFreeAsync",
    "Return memory to its pool, in stream order.",
    buffer=Frees(Pointer),
    stream=Stream,
)
