"""The structs and enums that several families of calls share."""

from planrunner.hip.kinds import (
    Count,
    Cuda,
    CurrentDevice,
    Derived,
    Enum,
    Flags,
    Formula,
    Size,
    Struct,
    Unsigned,
    Values,
)
from planrunner.hip.layouts import end_of_box
from planrunner.hip.resources import GpuArray, Pointer

CopyKind = Enum(
    "direction",
    "hipMemcpy",
    {
        "host_to_host": 0,
        "host_to_device": 1,
        "device_to_host": 2,
        "device_to_device": 3,
        "default": 4,
        "device_to_device_no_cu": (1024, None),
    },
)("The direction. `default` takes it from the addresses.", default="default")

MemoryType = Enum(
    "memory type",
    "hipMemoryType",
    {
        "unregistered": 0,
        "host": 1,
        "device": 2,
        "managed": 3,
        "array": (10, None),
        "unified": (11, None),
    },
)

LocationType = Enum("location", "hipMemLocationType", {"invalid": 0, "device": 1, "host": 2})
Location = Struct("hipMemLocation", type=LocationType(default="device"), id=CurrentDevice)
AllocationType = Enum("allocation type", "hipMemAllocationType", {"invalid": 0, "pinned": 1})(
    default="pinned"
)
HandleTypes = Flags("handle type", "hipMemHandleType", {"posix_file_descriptor": 1, "win32": 2})
Access = Enum("access", "hipMemAccessFlagsProt", {"none": 0, "read": 1, "read_write": 3})
AccessDescription = Struct(
    "hipMemAccessDesc", location=Location, flags=Access(default="read_write")
)

Dim3 = Struct(
    "dim3", x=Unsigned(default=1), y=Unsigned(default=1), z=Unsigned(default=1), cuda=Cuda("dim3")
)("x, or [x, y, z].")
Extent = Struct("hipExtent", width=Size, height=Count(default=1), depth=Count(default=1))
Position = Struct("hipPos", x=Size, y=Count, z=Count)
PitchedPointer = Struct(
    "hipPitchedPtr",
    ptr=Pointer,
    pitch=Size("Bytes from one row to the next."),
    xsize=Size(default=Derived("`pitch`", lambda a: a.pitch)),
    ysize=Count("Rows in a slice."),
)


def _end_of_box(side: str) -> Formula:
    """The bytes of linear memory that a 3D copy reaches. Beside an array, it counts elements."""

    def formula(a: Values) -> int:
        memory, corner = a[f"{side}_ptr"], a[f"{side}_pos"]
        width = a.extent.width * max(a.src_array.element_size, a.dst_array.element_size)
        extent = width, a.extent.height, a.extent.depth
        return end_of_box(corner.values(), extent, memory.pitch, memory.ysize)

    return formula


Copy3D = Struct(
    "hipMemcpy3DParms",
    src_array=GpuArray,
    src_pos=Position,
    src_ptr=PitchedPointer(spans=_end_of_box("src")),
    dst_array=GpuArray,
    dst_pos=Position,
    dst_ptr=PitchedPointer(spans=_end_of_box("dst")),
    extent=Extent,
    kind=CopyKind,
)
