"""Pitched memory, and copies in two and three dimensions."""

from typing import Any

from planrunner.hip.kinds import Creates, Cuda, Out, Ref, Struct, Unsigned
from planrunner.hip.layouts import (
    DriverCopy2D,
    DriverCopy3D,
    Height,
    Pitch,
    RowPitch,
    SourceRows,
    TargetRows,
    Width,
)
from planrunner.hip.resources import DeviceMemory, Stream
from planrunner.hip.structs import Copy3D, CopyKind, Extent
from planrunner.hip.table import Call

NewRows = Creates(DeviceMemory, size=lambda a: a.pitch * a.height if a.pitch else 0)
"""A negative test may give a null pointer for the pitch, and a runtime may accept that."""
NewBox = Creates(DeviceMemory, size=lambda a: a.pitch * a.extent.height * a.extent.depth)
_RECTANGLE: dict[str, Any] = {
    "dst": TargetRows,
    "dst_pitch": RowPitch,
    "src": SourceRows,
    "src_pitch": RowPitch,
    "width": Width,
    "height": Height,
    "kind": CopyKind,
}

Call(
    "hipMallocPitch",
    "Allocate rows, each padded to start on an aligned address. Gives `.buffer` and `.pitch`.",
    buffer=NewRows,
    pitch=Out(Pitch),
    width=Width,
    height=Height,
)
Call(
    "hipMemAllocPitch",
    "Allocate padded rows, in the driver's style. Gives `.buffer` and `.pitch`.",
    buffer=NewRows,
    pitch=Out(Pitch),
    width=Width,
    height=Height,
    element_size=Unsigned("The largest read or write: 4, 8 or 16 bytes.", default=4),
    cuda=Cuda("cuMemAllocPitch"),
)
Call(
    "hipMalloc3D",
    "Allocate slices of padded rows. Give the result whole to a 3D copy; `.ptr` is its buffer.",
    memory=Out(Struct("hipPitchedPtr", ptr=NewBox, pitch=Pitch, xsize=Width, ysize=Height)),
    extent=Extent("[width in bytes, height, depth]."),
)
Call("hipMemcpy2D", "Copy a rectangle.", **_RECTANGLE)
Call("hipMemcpy2DAsync", "Queue a copy of a rectangle.", **_RECTANGLE, stream=Stream)
Call(
    "hipMemcpy3D",
    "Copy a box. If an array takes part, the width counts its elements.",
    params=Ref(Copy3D),
)
Call("hipMemcpy3DAsync", "Queue a copy of a box.", params=Ref(Copy3D), stream=Stream)
Call(
    "hipMemcpyParam2D",
    "Copy a rectangle, in the driver's style.",
    params=Ref(DriverCopy2D),
    cuda=Cuda("cuMemcpy2D"),
)
Call(
    "hipMemcpyParam2DAsync",
    "Queue a copy of a rectangle, in the driver's style.",
    params=Ref(DriverCopy2D),
    stream=Stream,
    cuda=Cuda("cuMemcpy2DAsync"),
)
Call(
    "hipDrvMemcpy2DUnaligned",
    "Copy a rectangle whose pitches need not be aligned.",
    params=Ref(DriverCopy2D),
    cuda=Cuda("cuMemcpy2DUnaligned"),
)
Call(
    "hipDrvMemcpy3D",
    "Copy a box, in the driver's style.",
    params=Ref(DriverCopy3D),
    cuda=Cuda("cuMemcpy3D"),
)
Call(
    "hipDrvMemcpy3DAsync",
    "Queue a copy of a box, in the driver's style.",
    params=Ref(DriverCopy3D),
    stream=Stream,
    cuda=Cuda("cuMemcpy3DAsync"),
)
