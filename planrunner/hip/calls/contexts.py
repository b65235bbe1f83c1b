"""Contexts, in the driver's style.

HIP has deprecated these. On AMD GPUs every context is the GPU's primary one, and several of the
calls give hipErrorNotSupported.
"""

from planrunner.hip.calls.devices import BankSize, CacheConfig, DeviceFlags
from planrunner.hip.kinds import Address, Boolean, Cuda, CurrentDevice, Enum, Int, Out, Unsigned
from planrunner.hip.resources import GpuContext
from planrunner.hip.table import Call

_BankSize = Enum(
    BankSize.noun,
    BankSize.prefixes[0],
    BankSize.values,
    cuda_spelt={name: f"CU_SHARED_MEM_CONFIG_{name.upper()}_BANK_SIZE" for name in BankSize.values},
)

Call(
    "hipInit",
    "Start the runtime. The runner has already done so.",
    flags=Unsigned("Must be 0.", default=0),
    cuda=Cuda("cuInit"),
)
Call(
    "hipCtxCreate",
    "Make a context, and push it on this thread's stack.",
    ctx=Out(GpuContext, device=lambda a: a.device),
    flags=DeviceFlags,
    device=CurrentDevice,
    cuda=Cuda("cuCtxCreate", "ctx params flags device", since=13, params=Address.fixed(0)),
    taints=True,
)
Call(
    "hipCtxDestroy",
    "Undo `hip.ctx_create`. On NVIDIA GPUs, what the case has made on that GPU since then "
    "counts as freed.",
    ctx=GpuContext,
    cuda=Cuda("cuCtxDestroy"),
)
Call(
    "hipCtxPushCurrent",
    "Push a context on this thread's stack, which makes it the current one.",
    ctx=GpuContext,
    cuda=Cuda("cuCtxPushCurrent"),
    taints=True,
)
Call(
    "hipCtxPopCurrent",
    "Take the top context off this thread's stack.",
    ctx=Out(GpuContext),
    cuda=Cuda("cuCtxPopCurrent"),
    taints=True,
)
Call(
    "hipCtxSetCurrent",
    "Replace the top context of this thread's stack. Null pops it.",
    ctx=GpuContext,
    cuda=Cuda("cuCtxSetCurrent"),
    taints=True,
)
Call(
    "hipCtxGetCurrent",
    "This thread's context, or null.",
    ctx=Out(GpuContext),
    cuda=Cuda("cuCtxGetCurrent"),
)
Call("hipCtxGetDevice", "The current context's GPU.", device=Out(Int), cuda=Cuda("cuCtxGetDevice"))
Call(
    "hipCtxGetApiVersion",
    "The version of the API that made a context.",
    ctx=GpuContext,
    version=Out(Unsigned),
    cuda=Cuda("cuCtxGetApiVersion"),
)
Call(
    "hipCtxGetFlags",
    "The current context's flags, for `has_flag`.",
    flags=Out(DeviceFlags),
    cuda=Cuda("cuCtxGetFlags"),
)
Call("hipCtxSynchronize", "Wait for the current context's work.", cuda=Cuda("cuCtxSynchronize"))
Call(
    "hipCtxGetCacheConfig",
    "Whether the current context prefers L1 cache or shared memory.",
    config=Out(CacheConfig),
    cuda=Cuda("cuCtxGetCacheConfig"),
)
Call(
    "hipCtxSetCacheConfig",
    "Ask the current context to prefer L1 cache or shared memory.",
    config=CacheConfig,
    cuda=Cuda("cuCtxSetCacheConfig"),
    taints=True,
)
Call(
    "hipCtxGetSharedMemConfig",
    "The width of the current context's shared-memory banks.",
    config=Out(_BankSize),
    cuda=Cuda("cuCtxGetSharedMemConfig"),
)
Call(
    "hipCtxSetSharedMemConfig",
    "Ask the current context for shared-memory banks of this width.",
    config=_BankSize,
    cuda=Cuda("cuCtxSetSharedMemConfig"),
    taints=True,
)
Call(
    "hipCtxEnablePeerAccess",
    "Let the current context reach another's memory.",
    peer=GpuContext,
    flags=Unsigned.fixed(0),
    cuda=Cuda("cuCtxEnablePeerAccess"),
    taints=True,
)
Call(
    "hipCtxDisablePeerAccess",
    "Undo `hip.ctx_enable_peer_access`.",
    peer=GpuContext,
    cuda=Cuda("cuCtxDisablePeerAccess"),
)
Call(
    "hipDevicePrimaryCtxRetain",
    "Take a reference to a GPU's primary context, which the other calls use by default.",
    ctx=Out(GpuContext, device=lambda a: a.device),
    device=CurrentDevice,
    cuda=Cuda("cuDevicePrimaryCtxRetain"),
    taints=True,
)
Call(
    "hipDevicePrimaryCtxRelease",
    "Undo `hip.device_primary_ctx_retain`.",
    device=CurrentDevice,
    cuda=Cuda("cuDevicePrimaryCtxRelease"),
)
Call(
    "hipDevicePrimaryCtxGetState",
    "The flags of a GPU's primary context, and whether it is in use.",
    device=CurrentDevice,
    flags=Out(DeviceFlags),
    active=Out(Boolean),
    cuda=Cuda("cuDevicePrimaryCtxGetState"),
)
Call(
    "hipDevicePrimaryCtxSetFlags",
    "Set the flags of a GPU's primary context.",
    device=CurrentDevice,
    flags=DeviceFlags,
    cuda=Cuda("cuDevicePrimaryCtxSetFlags"),
    taints=True,
)
Call(
    "hipDevicePrimaryCtxReset",
    "Reset a GPU's primary context. The same things count as freed as after `hip.device_reset`.",
    device=CurrentDevice,
    cuda=Cuda("cuDevicePrimaryCtxReset"),
    taints=True,
)
