"""Modules and kernel launches."""

from planrunner.hip.kinds import (
    CodeObject,
    Creates,
    Cuda,
    FileName,
    Frees,
    KernelArguments,
    Size32,
    Text,
    Unsigned,
)
from planrunner.hip.resources import Function, Module, NullStream
from planrunner.hip.table import Call

Call(
    "hipModuleLoadData",
    "Load a code object from memory, on the current GPU.",
    module=Creates(Module),
    image=CodeObject(),
    cuda=Cuda("cuModuleLoadData"),
)
Call(
    "hipModuleLoad",
    "Load a code object from a file, on the current GPU.",
    module=Creates(Module),
    file=FileName(),
    cuda=Cuda("cuModuleLoad"),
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
    "hipModuleLaunchKernel",
    "Start a kernel, and do not wait for it.",
    function=Function,
    grid_x=Unsigned,
    grid_y=Unsigned(default=1),
    grid_z=Unsigned(default=1),
    block_x=Unsigned,
    block_y=Unsigned(default=1),
    block_z=Unsigned(default=1),
    shared_bytes=Size32(default=0),
    stream=NullStream,
    params=KernelArguments()(default=None),
    extra=KernelArguments(as_extra=True)(default=None),
    cuda=Cuda("cuLaunchKernel"),
)
Call(
    "hipModuleUnload",
    "Unload a module. Its functions go with it.",
    module=Frees(Module),
    cuda=Cuda("cuModuleUnload"),
)
