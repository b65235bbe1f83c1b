"""Copies of linear memory."""

from planrunner.hip.kinds import Cuda, Derived, Device, Size
from planrunner.hip.resources import Pointer, Stream
from planrunner.hip.structs import CopyKind
from planrunner.hip.table import Call

Target = Pointer("Where to.", spans="size")
Source = Pointer("Where from.", spans="size")
CopySize = Size(default=Derived("all of `src`", lambda a: a.src.size or a.dst.size))
TargetDevice = Device(default=Derived("that of `dst`", lambda a: a.dst.device))
SourceDevice = Device(default=Derived("that of `src`", lambda a: a.src.device))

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
    dst_device=TargetDevice,
    src=Source,
    src_device=SourceDevice,
    size=CopySize,
)
Call(
    "hipMemcpyPeerAsync",
    "Queue a copy between the GPUs that two buffers are on.",
    dst=Target,
    dst_device=TargetDevice,
    src=Source,
    src_device=SourceDevice,
    size=CopySize,
    stream=Stream,
)
Call(
    "hipMemcpyWithStream",
    "Copy in a stream's order, and wait for the copy.",
    dst=Target,
    src=Source,
    size=CopySize,
    kind=CopyKind,
    stream=Stream,
    cuda=None,
)
Call(
    "hipMemcpyHtoD",
    "Copy from the host to a GPU.",
    dst=Target,
    src=Source,
    size=CopySize,
    cuda=Cuda("cuMemcpyHtoD"),
)
Call(
    "hipMemcpyHtoDAsync",
    "Queue a copy from the host to a GPU.",
    dst=Target,
    src=Source,
    size=CopySize,
    stream=Stream,
    cuda=Cuda("cuMemcpyHtoDAsync"),
)
Call(
    "hipMemcpyDtoH",
    "Copy from a GPU to the host.",
    dst=Target,
    src=Source,
    size=CopySize,
    cuda=Cuda("cuMemcpyDtoH"),
)
Call(
    "hipMemcpyDtoHAsync",
    "Queue a copy from a GPU to the host.",
    dst=Target,
    src=Source,
    size=CopySize,
    stream=Stream,
    cuda=Cuda("cuMemcpyDtoHAsync"),
)
Call(
    "hipMemcpyDtoD",
    "Copy from device memory to device memory.",
    dst=Target,
    src=Source,
    size=CopySize,
    cuda=Cuda("cuMemcpyDtoD"),
)
Call(
    "hipMemcpyDtoDAsync",
    "Queue a copy from device memory to device memory.",
    dst=Target,
    src=Source,
    size=CopySize,
    stream=Stream,
    cuda=Cuda("cuMemcpyDtoDAsync"),
)
