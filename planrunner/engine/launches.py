"""Starts the built-in kernels."""

from planrunner.core.errors import CallFailed
from planrunner.engine import scalars
from planrunner.engine.context import Context

THREADS_PER_BLOCK = 256
MOST_BLOCKS = 65_535


def arch_of(context: Context, device: int) -> str:
    if device >= len(context.machine.gpus):
        raise CallFailed("hipGetDeviceProperties", "hipErrorNoDevice")
    return context.machine.gpus[device].arch


def words(*numbers: int) -> list[bytes]:
    """Pack pointers and counts as 64-bit kernel arguments."""
    return [scalars.pack("uint64", number) for number in numbers]


def start(
    context: Context, name: str, device: int, items: int, arguments: list[bytes], stream: int
) -> None:
    """Launch a kernel with a thread per item, up to the grid's limit. `device` must be current."""
    function = context.devices.builtin(name, device, arch_of(context, device))
    context.gpu.call(
        "hipModuleLaunchKernel",
        function=function,
        grid_x=min(-(-items // THREADS_PER_BLOCK), MOST_BLOCKS),
        block_x=min(items, THREADS_PER_BLOCK),
        stream=stream,
        params=arguments,
    )
