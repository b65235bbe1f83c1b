"""Modules and kernel launches."""

from typing import Any

from planrunner.hip.kinds import (
    Address,
    CodeObject,
    Count,
    Creates,
    Cuda,
    Enum,
    FileName,
    Flags,
    Frees,
    Int,
    KernelArguments,
    List,
    Memory,
    Out,
    Size,
    Size32,
    Struct,
    Text,
    Unsigned,
    length_of,
)
from planrunner.hip.resources import Event, Function, Module, NullStream, Stream
from planrunner.hip.structs import Dim3
from planrunner.hip.table import Call

FunctionAttribute = Enum(
    "function attribute",
    "HIP_FUNC_ATTRIBUTE_",
    {
        "max_threads_per_block": 0,
        "shared_size_bytes": 1,
        "const_size_bytes": 2,
        "local_size_bytes": 3,
        "num_regs": 4,
        "ptx_version": 5,
        "binary_version": 6,
        "cache_mode_ca": 7,
        "max_dynamic_shared_size_bytes": 8,
        "preferred_shared_memory_carveout": 9,
    },
    cuda_prefixes="CU_FUNC_ATTRIBUTE_",
)
# Those whose value is a number. The others take an address to write a log or a time to.
JitOption = Enum(
    "load option",
    "hipJitOption",
    {
        "max_registers": 0,
        "threads_per_block": 1,
        "optimization_level": 7,
        "fallback_strategy": 10,
        "generate_debug_info": 11,
        "log_verbose": 12,
        "generate_line_info": 13,
        "cache_mode": 14,
    },
    cuda_prefixes="CU_JIT_",
)
MultiDeviceFlags = Flags(
    "launch flag",
    "hipCooperativeLaunchMultiDevice",
    {"no_pre_sync": 1, "no_post_sync": 2},
    cuda_prefixes="cudaCooperativeLaunchMultiDevice",
)
AnyOrder = Flags("launch flag", "hipExt", {"any_order_launch": 1})
Params = KernelArguments()(default=None)
Extra = KernelArguments(as_extra=True)(default=None)
OptionalEvent = Event(default=None)


def _axes(shape: str) -> dict[str, Any]:
    return {f"{shape}_{axis}": Unsigned(default=1) for axis in "xyz"}


Launch = Struct(
    "hipFunctionLaunchParams",
    function=Function,
    grid=Dim3,
    block=Dim3,
    shared_bytes=Size32,
    stream=Stream,
    args=Params,
    cuda=Cuda("CUDA_LAUNCH_PARAMS"),
)
_LAUNCH: dict[str, Any] = {
    "function": Function,
    **_axes("grid"),
    **_axes("block"),
    "shared_bytes": Size32(default=0),
    "stream": NullStream,
    "params": Params,
}
_LAUNCH_BY_THREADS: dict[str, Any] = {
    "function": Function,
    **_axes("threads"),
    **_axes("block"),
    "shared_bytes": Size(default=0),
    "stream": NullStream,
    "params": Params,
    "extra": Extra,
    "start": OptionalEvent,
    "stop": OptionalEvent,
}

Call(
    "hipModuleLoadData",
    "Load a code object from memory, on the current GPU.",
    module=Creates(Module),
    image=CodeObject(),
    cuda=Cuda("cuModuleLoadData"),
)
Call(
    "hipModuleLoadDataEx",
    "Load a code object from memory, with options for NVIDIA's PTX compiler. AMD ignores them.",
    module=Creates(Module),
    image=CodeObject(),
    count=Unsigned.fixed(length_of("options")),
    options=List(JitOption, "count")("The options' names.", default=None),
    option_values=List(Address, "count")("A number for each option.", default=None),
    cuda=Cuda("cuModuleLoadDataEx"),
)
Call(
    "hipModuleLoad",
    "Load a code object from a file, on the current GPU.",
    module=Creates(Module),
    file=FileName(),
    cuda=Cuda("cuModuleLoad"),
)
Call(
    "hipModuleUnload",
    "Unload a module. Its functions and variables go with it.",
    module=Frees(Module),
    cuda=Cuda("cuModuleUnload"),
)
Call(
    "hipModuleGetFunction",
    "Find a kernel in a module.",
    function=Creates(Function, parent="module", device=lambda a: a.module.device),
    module=Module,
    name=Text("The kernel's exported name."),
    cuda=Cuda("cuModuleGetFunction"),
)
Call(
    "hipModuleGetFunctionCount",
    "How many kernels a module has.",
    count=Out(Unsigned),
    module=Module,
    cuda=Cuda("cuModuleGetFunctionCount"),
)
Call(
    "hipModuleGetGlobal",
    "Find a `__device__` or `__constant__` variable in a module.",
    buffer=Creates(Memory("device"), "module", "size", device=lambda a: a.module.device),
    size=Out(Count),
    module=Module,
    name=Text("The variable's name."),
    cuda=Cuda("cuModuleGetGlobal"),
)
Call(
    "hipFuncGetAttribute",
    "One fact about a kernel, such as its registers or its largest block.",
    value=Out(Int),
    attribute=FunctionAttribute,
    function=Function,
    cuda=Cuda("cuFuncGetAttribute"),
)
Call(
    "hipModuleLaunchKernel",
    "Start a kernel, and do not wait for it.",
    **_LAUNCH,
    extra=Extra,
    cuda=Cuda("cuLaunchKernel"),
)
Call(
    "hipModuleLaunchCooperativeKernel",
    "Start a kernel whose blocks all run at once, so that they can wait for each other.",
    **_LAUNCH,
    needs="cooperative_launch",
    cuda=Cuda("cuLaunchCooperativeKernel"),
)
Call(
    "hipModuleLaunchCooperativeKernelMultiDevice",
    "Start one cooperative kernel on each of several GPUs.",
    launches=List(Launch, "count")("One for each GPU, on a stream of that GPU."),
    count=Unsigned.fixed(length_of("launches")),
    flags=MultiDeviceFlags,
    needs="cooperative_multi_device_launch",
    cuda=None,
)
Call(
    "hipExtModuleLaunchKernel",
    "Start a kernel whose grid is given in threads, and record events as it starts and stops.",
    **_LAUNCH_BY_THREADS,
    flags=AnyOrder,
    cuda=None,
)
Call(
    "hipHccModuleLaunchKernel",
    "The older form of hipExtModuleLaunchKernel, which has no flags.",
    **_LAUNCH_BY_THREADS,
    cuda=None,
)
