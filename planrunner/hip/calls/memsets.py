"""Memsets."""

import ctypes

from planrunner.hip.kinds import (
    Byte,
    ByteAsInt,
    Count,
    Cuda,
    Derived,
    Integer,
    Kind,
    Size,
    Unsigned16,
    Values,
)
from planrunner.hip.layouts import Height, Pitch, Width, end_of_box, rows_of
from planrunner.hip.resources import Pointer, Stream
from planrunner.hip.structs import Extent, PitchedPointer
from planrunner.hip.table import Call


def _elements(width: int) -> Kind:
    """The kind of a memset's count.

    It defaults to 1 for a null or raw pointer, which a runtime would ignore if there were nothing
    to set.
    """
    whole = Derived("all of `buffer`", lambda a: a.buffer.size // width or int(a.buffer.is_made_up))
    return Count("How many elements.", default=whole)


def _end_of_box(a: Values) -> int:
    return end_of_box((0, 0, 0), a.extent.values(), a.buffer.pitch, a.buffer.ysize)


SetSize = Size(default=_elements(1).default)
Word16 = Unsigned16("A 16-bit number.")
Word32 = Integer(ctypes.c_int, holds=ctypes.c_uint32)("A 32-bit number, unsigned.")
Rows = Pointer(spans=rows_of("pitch"))
Box = PitchedPointer("The result of `hip.malloc_3d`, or a mapping like it.", spans=_end_of_box)

Call(
    "hipMemset",
    "Set every byte. The call may return before device memory is set.",
    buffer=Pointer(spans="size"),
    byte=ByteAsInt,
    size=SetSize,
    is_queued=True,
)
Call(
    "hipMemsetAsync",
    "Queue the setting of every byte.",
    buffer=Pointer(spans="size"),
    byte=ByteAsInt,
    size=SetSize,
    stream=Stream,
)
Call(
    "hipMemsetD8",
    "Set every 8-bit element.",
    buffer=Pointer(spans="count"),
    value=Byte,
    count=_elements(1),
    is_queued=True,
    cuda=Cuda("cuMemsetD8"),
)
Call(
    "hipMemsetD8Async",
    "Queue the setting of every 8-bit element.",
    buffer=Pointer(spans="count"),
    value=Byte,
    count=_elements(1),
    stream=Stream,
    cuda=Cuda("cuMemsetD8Async"),
)
Call(
    "hipMemsetD16",
    "Set every 16-bit element.",
    buffer=Pointer(spans=lambda a: 2 * a.count),
    value=Word16,
    count=_elements(2),
    is_queued=True,
    cuda=Cuda("cuMemsetD16"),
)
Call(
    "hipMemsetD16Async",
    "Queue the setting of every 16-bit element.",
    buffer=Pointer(spans=lambda a: 2 * a.count),
    value=Word16,
    count=_elements(2),
    stream=Stream,
    cuda=Cuda("cuMemsetD16Async"),
)
Call(
    "hipMemsetD32",
    "Set every 32-bit element.",
    buffer=Pointer(spans=lambda a: 4 * a.count),
    value=Word32,
    count=_elements(4),
    is_queued=True,
    cuda=Cuda("cuMemsetD32"),
)
Call(
    "hipMemsetD32Async",
    "Queue the setting of every 32-bit element.",
    buffer=Pointer(spans=lambda a: 4 * a.count),
    value=Word32,
    count=_elements(4),
    stream=Stream,
    cuda=Cuda("cuMemsetD32Async"),
)
Call(
    "hipMemset2D",
    "Set every byte of a rectangle.",
    buffer=Rows,
    pitch=Pitch,
    byte=ByteAsInt,
    width=Width,
    height=Height,
    is_queued=True,
)
Call(
    "hipMemset2DAsync",
    "Queue the setting of every byte of a rectangle.",
    buffer=Rows,
    pitch=Pitch,
    byte=ByteAsInt,
    width=Width,
    height=Height,
    stream=Stream,
)
Call(
    "hipMemset3D",
    "Set every byte of a box.",
    buffer=Box,
    byte=ByteAsInt,
    extent=Extent("[width in bytes, height, depth]."),
    is_queued=True,
)
Call(
    "hipMemset3DAsync",
    "Queue the setting of every byte of a box.",
    buffer=Box,
    byte=ByteAsInt,
    extent=Extent("[width in bytes, height, depth]."),
    stream=Stream,
)
