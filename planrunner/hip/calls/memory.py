"""Device memory, pinned memory and pointers."""

from planrunner.hip.bits import HostMallocFlag, HostRegisterFlag, declare
from planrunner.hip.kinds import (
    Address,
    Boolean,
    Creates,
    Cuda,
    Flags,
    Frees,
    Int,
    Out,
    Size,
    Struct,
    Unsigned,
    padding,
    size_of,
)
from planrunner.hip.resources import DeviceMemory, PinnedMemory, Pointer
from planrunner.hip.structs import MemoryType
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

Call(
    "hipMalloc",
    "Allocate memory on the current GPU.",
    buffer=Creates(DeviceMemory, size="size"),
    size=Size,
)
Call("hipFree", "Free device memory.", buffer=Frees(Pointer))
Call(
    "hipHostMalloc",
    "Allocate pinned host memory.",
    buffer=Creates(PinnedMemory, size="size"),
    size=Size,
    flags=HostMallocFlags,
    cuda=Cuda("cudaHostAlloc"),
)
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
Call(
    "hipPointerGetAttributes",
    "What the runtime knows of a buffer. `.type` is host, device, managed or unregistered.",
    attributes=Out(PointerAttributes),
    buffer=Pointer,
)
