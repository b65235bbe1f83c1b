"""Device memory and pinned memory."""

from planrunner.hip.bits import HostMallocFlag, HostRegisterFlag, declare
from planrunner.hip.kinds import (
    Creates,
    Cuda,
    Enum,
    Flags,
    Frees,
    Out,
    Size,
    Unsigned,
    size_of,
)
from planrunner.hip.resources import DeviceMemory, PinnedMemory, Pointer
from planrunner.hip.table import Call

HostMallocFlags = Flags(
    "flag",
    "hipHostMalloc hipHostAlloc",
    # CUDA always follows the thread's policy, so it needs no numa_user.
    declare(HostMallocFlag, numa_user=0, coherent=None, non_coherent=None),
)
HostRegisterFlags = Flags(
    "flag",
    "hipHostRegister hipExtHostRegister",
    declare(HostRegisterFlag, coarse_grained=None),
)
DeviceMemoryKind = Enum(
    "kind of memory",
    "hipDeviceMalloc",
    {"default": 0, "fine_grained": 1, "signal": 2, "uncached": 3, "contiguous": 4},
    spelt={"signal": "hipMallocSignalMemory"},
)

Call(
    "hipMalloc",
    "Allocate memory on the current GPU.",
    buffer=Creates(DeviceMemory, size="size"),
    size=Size,
)
Call(
    "hipExtMallocWithFlags",
    "Allocate device memory of a special kind. Signal memory is 8 bytes long.",
    buffer=Creates(DeviceMemory, size="size"),
    size=Size,
    flags=DeviceMemoryKind(default="default"),
    cuda=None,
)
Call("hipFree", "Free device or managed memory.", buffer=Frees(Pointer))
Call(
    "hipHostMalloc",
    "Allocate pinned host memory.",
    buffer=Creates(PinnedMemory, size="size"),
    size=Size,
    flags=HostMallocFlags,
    cuda=Cuda("cudaHostAlloc"),
)
Call(
    "hipHostAlloc",
    "Allocate pinned host memory, under CUDA's name for the call.",
    buffer=Creates(PinnedMemory, size="size"),
    size=Size,
    flags=HostMallocFlags,
)
Call(
    "hipMallocHost",
    "Allocate pinned host memory, with no flags.",
    buffer=Creates(PinnedMemory, size="size"),
    size=Size,
)
Call(
    "hipMemAllocHost",
    "Allocate pinned host memory, in the driver's style.",
    buffer=Creates(PinnedMemory, size="size"),
    size=Size,
    cuda=Cuda("cuMemAllocHost"),
)
Call("hipFreeHost", "Free pinned host memory, under CUDA's name.", buffer=Frees(Pointer))
Call("hipHostFree", "Free pinned host memory.", buffer=Frees(Pointer), cuda=Cuda("cudaFreeHost"))
Call(
    "hipHostRegister",
    "Pin ordinary memory where it is.",
    buffer=Pointer(spans="size"),
    size=Size(default=size_of("buffer")),
    flags=HostRegisterFlags,
)
Call("hipHostUnregister", "Undo `hip.host_register`.", buffer=Pointer)
Call(
    "hipHostGetDevicePointer",
    "The same buffer, at the address that the GPU knows it by.",
    alias=Out(Pointer),
    buffer=Pointer,
    flags=Unsigned.fixed(0),
)
Call(
    "hipHostGetFlags",
    "The flags of pinned memory, as a number for `has_flag`.",
    flags=Out(HostMallocFlags),
    buffer=Pointer,
)
