"""Copies and memsets of linear memory."""

from planrunner.hip.kinds import ByteAsInt, Derived, Device, Size
from planrunner.hip.resources import Pointer, Stream
from planrunner.hip.structs import CopyKind
from planrunner.hip.table import Call

Target = Pointer("Where to.", spans="size")
Source = Pointer("Where from.", spans="size")
CopySize = Size(default=Derived("all of `src`", lambda a: a.src.size or a.dst.size))
# With no bytes to set, a runtime would not look at a null or raw pointer at all.
SetSize = Size(default=Derived("all of `buffer`", lambda a: a.buffer.size or a.buffer.is_made_up))

Call(
    "hipMemcpy",
    "Copy, in whichever direction the buffers imply.",
    dst=Target,
    src=Source,
    size=CopySize,
    kind=CopyKind,
)
Call(
    "hipMemcpyAsync",
    "Queue a copy on a stream.",
    dst=Target,
    src=Source,
    size=CopySize,
    kind=CopyKind,
    stream=Stream,
)
Call(
    "hipMemcpyPeer",
    "Copy between the GPUs that two buffers are on.",
    dst=Target,
    dst_device=Device(default=Derived("that of `dst`", lambda a: a.dst.device)),
    src=Source,
    src_device=Device(default=Derived("that of `src`", lambda a: a.src.device)),
    size=CopySize,
)
Call(
    "hipMemset",
    "Set every byte. The call may return before device memory is set.",
    buffer=Pointer(spans="size"),
    byte=ByteAsInt,
    size=SetSize,
    is_queued=True,
)
