"""Devices: what they are, and their settings."""

from planrunner.hip.attributes import DeviceAttribute
from planrunner.hip.kinds import (
    Address,
    Chars,
    Cuda,
    CurrentDevice,
    Device,
    Enum,
    Flags,
    Int,
    Opaque,
    Out,
    Ref,
    Size,
    Text,
    Unsigned64,
)
from planrunner.hip.properties import DeviceProperties
from planrunner.hip.table import Call

_LONGEST_TEXT = 256

DeviceFlags = Flags(
    "flag",
    "hipDevice",
    {
        "schedule_auto": 0,
        "schedule_spin": 1,
        "schedule_yield": 2,
        "schedule_blocking_sync": 4,
        "map_host": 8,
        "lmem_resize_to_max": 16,
    },
)
Limit = Enum(
    "limit",
    "hipLimit hipExtLimit",
    {
        "stack_size": 0,
        "printf_fifo_size": 1,
        "malloc_heap_size": 2,
        "scratch_min": (4096, None),
        "scratch_max": (4097, None),
        "scratch_current": (4098, None),
    },
)
CacheConfig = Enum(
    "cache preference",
    "hipFuncCache",
    {"prefer_none": 0, "prefer_shared": 1, "prefer_l1": 2, "prefer_equal": 3},
)
BankSize = Enum(
    "bank size", "hipSharedMemBankSize", {"default": 0, "four_byte": 1, "eight_byte": 2}
)
_Lookup = Enum(
    "lookup result",
    "HIP_GET_PROC_ADDRESS_",
    {"success": 0, "symbol_not_found": 1, "version_not_sufficient": 2},
    cuda_prefixes="CU_GET_PROC_ADDRESS_",
)

Call("hipSetDevice", "Choose this thread's GPU.", device=Device)
Call("hipGetDevice", "This thread's GPU, as the runtime has it.", device=Out(Int))
Call("hipGetDeviceCount", "How many GPUs this process sees.", count=Out(Int))
Call(
    "hipDeviceGetAttribute",
    "One number about a GPU.",
    value=Out(Int),
    attribute=DeviceAttribute,
    device=CurrentDevice,
)
Call(
    "hipGetDeviceProperties",
    "Everything that the runtime says of a GPU.",
    properties=Out(DeviceProperties),
    device=CurrentDevice,
    symbol="hipGetDevicePropertiesR0600",
)
Call(
    "hipDeviceGetName",
    "A GPU's model.",
    name=Out(Chars(_LONGEST_TEXT)),
    length=Int.fixed(_LONGEST_TEXT),
    device=CurrentDevice,
    cuda=Cuda("cuDeviceGetName"),
)
Call(
    "hipDeviceGetPCIBusId",
    "A GPU's PCI address.",
    bus_id=Out(Chars(_LONGEST_TEXT)),
    length=Int.fixed(_LONGEST_TEXT),
    device=CurrentDevice,
)
Call(
    "hipDeviceTotalMem",
    "A GPU's memory, in bytes.",
    size=Out(Size),
    device=CurrentDevice,
    cuda=Cuda("cuDeviceTotalMem"),
)
Call("hipRuntimeGetVersion", "The runtime's version, as one number.", version=Out(Int))
Call(
    "hipDriverGetVersion", "The version that the driver supports, as one number.", version=Out(Int)
)
Call("hipDeviceSynchronize", "Wait for all work on the current GPU.")
Call("hipMemGetInfo", "The current GPU's memory, in bytes.", free=Out(Size), total=Out(Size))
Call(
    "hipDeviceGet",
    "The driver-style handle of a GPU, which is its number.",
    handle=Out(Int),
    device=Device,
    cuda=Cuda("cuDeviceGet"),
)
Call(
    "hipDeviceComputeCapability",
    "A GPU's generation.",
    major=Out(Int),
    minor=Out(Int),
    device=CurrentDevice,
    cuda=Cuda("cuDeviceComputeCapability"),
)
Call(
    "hipDeviceGetUuid",
    "A GPU's unique id, as 32 hex digits.",
    uuid=Out(Opaque(16)),
    device=CurrentDevice,
    cuda=Cuda("cuDeviceGetUuid"),
)
Call(
    "hipDeviceGetByPCIBusId",
    "The number of the GPU at a PCI address.",
    device=Out(Int),
    bus_id=Text("Such as 0000:41:00.0."),
)
Call(
    "hipChooseDevice",
    "The number of the GPU that best meets the given properties.",
    device=Out(Int),
    properties=Ref(DeviceProperties)("Any of the fields that `hip.get_device_properties` gives."),
    symbol="hipChooseDeviceR0600",
)
Call("hipGetDeviceFlags", "The current GPU's flags, for `has_flag`.", flags=Out(DeviceFlags))
Call(
    "hipSetDeviceFlags",
    "Set the current GPU's flags, such as how the host waits for it.",
    flags=DeviceFlags,
    taints=True,
)
Call("hipDeviceGetLimit", "A limit of the current GPU, in bytes.", value=Out(Size), limit=Limit)
Call("hipDeviceSetLimit", "Set a limit of the current GPU.", limit=Limit, value=Size, taints=True)
Call(
    "hipDeviceGetCacheConfig",
    "How the current GPU divides its memory between L1 cache and shared memory.",
    config=Out(CacheConfig),
)
Call(
    "hipDeviceSetCacheConfig",
    "Ask the current GPU to prefer L1 cache or shared memory.",
    config=CacheConfig,
    taints=True,
)
Call(
    "hipDeviceGetSharedMemConfig",
    "The width of the current GPU's shared-memory banks.",
    config=Out(BankSize),
)
Call(
    "hipDeviceSetSharedMemConfig",
    "Ask the current GPU for shared-memory banks of this width.",
    config=BankSize,
    taints=True,
)
Call(
    "hipDeviceReset",
    "Destroy all that the process has on the current GPU. The case's handles on that GPU, and "
    "its pinned, registered and managed memory, then count as freed.",
    taints=True,
)
Call(
    "hipGetProcAddress",
    "Look up one of the runtime's functions.",
    name=Text("Its C name. On NVIDIA GPUs, the name of a function of CUDA's driver."),
    address=Out(Address),
    version=Int("The version to look in: 603 for HIP 6.3, or 12000 for CUDA 12.0."),
    flags=Unsigned64(default=0),
    status=Out(_Lookup),
    cuda=Cuda("cuGetProcAddress"),
)
