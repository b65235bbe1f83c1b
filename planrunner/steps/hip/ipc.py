"""Extra handling for calls that export to, and import from, another process."""

import ctypes
import os
from functools import partial
from typing import Any

from planrunner.core.machine import Machine
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.engine.spawning import Descriptor
from planrunner.hip.structs import HandleTypes
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments

_POSIX = HandleTypes.values["posix_file_descriptor"]
_TAKES_DESCRIPTORS_BY_VALUE = (7, 1)


@around("hipIpcOpenMemHandle", "hipMemPoolImportPointer")
def _with_its_size(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Look up the size of an opened IPC buffer, since the call returns only its address."""
    if (opened := proceed(context, arguments)) is None or not opened.address:
        return opened
    base, size = context.gpu.call("hipMemGetAddressRange", buffer=opened.address)
    opened.allocation.size = base + size - opened.address
    return Buffer(opened.allocation)


@around("hipMemExportToShareableHandle", "hipMemPoolExportToShareableHandle")
def _export(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    exported = proceed(context, arguments)
    if arguments.handle_type != _POSIX or not exported:
        return exported
    context.defer(partial(os.close, exported))
    return Descriptor(exported)


def takes_descriptors_by_address(machine: Machine) -> bool:
    is_older = tuple(machine.runtime_version or ()) < _TAKES_DESCRIPTORS_BY_VALUE
    return machine.vendor == "amd" and is_older


@around("hipMemImportFromShareableHandle")
def _import(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Pass the descriptor by address to older HIP, which dereferences it and would crash."""
    descriptor = ctypes.c_int(arguments.shareable_handle)
    if takes_descriptors_by_address(context.machine) and descriptor.value:
        arguments["shareable_handle"] = ctypes.addressof(descriptor)
    return proceed(context, arguments)
