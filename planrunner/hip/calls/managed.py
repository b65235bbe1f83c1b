"""Managed memory."""

from planrunner.hip.kinds import (
    Array,
    Boolean,
    Choice,
    Count,
    Creates,
    Cuda,
    CurrentDevice,
    Derived,
    Enum,
    Fills,
    Flags,
    Int,
    List,
    Out,
    Ref,
    Size,
    Unsigned,
    Values,
    length_of,
    size_of,
)
from planrunner.hip.resources import ManagedMemory, NullStream, Pointer, Stream
from planrunner.hip.structs import Location
from planrunner.hip.table import Call

CPU, NO_DEVICE = -1, -2
"""hipCpuDeviceId and hipInvalidDeviceId."""
MOST_DEVICES = 128
"""The most devices that a query of `accessed_by` can return."""


def _answer_size(attribute: object) -> int:
    return 4 * MOST_DEVICES if attribute == "accessed_by" else 4


def _location(a: Values) -> Values:
    """CUDA 13 takes a location where HIP takes a device."""
    return Values(type="host", id=0) if a.device == CPU else Values(type="device", id=a.device)


AttachFlags = Flags("flag", "hipMemAttach", {"global": 1, "host": 2, "single": 4})
Advice = Enum(
    "advice",
    "hipMemAdvise",
    {
        "set_read_mostly": 1,
        "unset_read_mostly": 2,
        "set_preferred_location": 3,
        "unset_preferred_location": 4,
        "set_accessed_by": 5,
        "unset_accessed_by": 6,
        "set_coarse_grain": (100, None),
        "unset_coarse_grain": (101, None),
    },
)
RangeAttribute = Enum(
    "attribute",
    "hipMemRangeAttribute",
    {
        "read_mostly": 1,
        "preferred_location": 2,
        "accessed_by": 3,
        "last_prefetch_location": 4,
        "coherency_mode": (100, None),
    },
)
Coherency = Enum(
    "coherency mode",
    "hipMemRangeCoherencyMode",
    {"fine_grain": (0, None), "coarse_grain": (1, None), "indeterminate": (2, None)},
)
Devices = Array(Int, MOST_DEVICES)
RangeValue = Choice(
    "attribute",
    {"read_mostly": Boolean, "accessed_by": Devices, "coherency_mode": Coherency},
    otherwise=Int,
)
Range = Pointer(spans="size")
RangeSize = Size(default=size_of("buffer"))
DeviceOrCpu = CurrentDevice("A GPU's number, or -1 for the CPU. By default, the current GPU.")

Call(
    "hipMallocManaged",
    "Allocate memory that the host and every GPU can use at one address.",
    buffer=Creates(ManagedMemory, size="size"),
    size=Size("Bytes, or a size such as 4MiB. On NVIDIA, no more than the GPU has free."),
    flags=AttachFlags(default="global"),
    needs="managed_memory",
)
Call(
    "hipMemPrefetchAsync",
    "Queue a move of managed memory to a GPU or to the host.",
    buffer=Range,
    size=RangeSize,
    device=DeviceOrCpu,
    stream=NullStream,
    needs="concurrent_managed_access",
    cuda=Cuda(
        "",
        "buffer size location flags stream",
        since=13,
        location=Location.fixed(_location),
        flags=Unsigned.fixed(0),
    ),
)
Call(
    "hipMemAdvise",
    "Say how a range of managed memory will be used.",
    buffer=Range,
    size=RangeSize,
    advice=Advice,
    device=DeviceOrCpu,
    needs="concurrent_managed_access",
    cuda=Cuda("", "buffer size advice location", since=13, location=Location.fixed(_location)),
)
Call(
    "hipMemRangeGetAttribute",
    "What holds for all of a managed range. As a location, -1 is the CPU and -2 is none.",
    value=Out(RangeValue),
    value_size=Size(
        default=Derived("what the attribute needs", lambda a: _answer_size(a.attribute))
    ),
    attribute=RangeAttribute,
    buffer=Range,
    size=RangeSize,
    needs="concurrent_managed_access",
)
Call(
    "hipMemRangeGetAttributes",
    "Several attributes of a managed range, as a mapping from each to its value.",
    results=Fills(List(Ref(Devices), "count")),
    result_sizes=List(Size, "count").fixed(lambda a: list(map(_answer_size, a.attributes or ()))),
    attributes=List(RangeAttribute, "count"),
    count=Count.fixed(length_of("attributes")),
    buffer=Range,
    size=RangeSize,
    needs="concurrent_managed_access",
)
Call(
    "hipStreamAttachMemAsync",
    "Say, in a stream's order, which streams may use a managed allocation.",
    stream=Stream,
    buffer=Range,
    size=Size("The allocation's size, or 0 for the same.", default=0),
    flags=AttachFlags(default="single"),
    needs="managed_memory",
)
