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
    """Pointers and counts, as kernel arguments."""
    return [scalars.pack("uint64", number) for number in numbers]


def start(
    context: Context, name: str, device: int, items: int, arguments: list[bytes], stream: int
) -> None:
    """With a thread for each item, as far as a grid allows. `device` must be the current one."""
    function = context.devices.builtin(name, device, arch_of(context, device))
    context.gpu.call(
        "hipModuleLaunchKernel",
        function=function,
        grid_x=min(-(-items // THREADS_PER_BLOCK), MOST_BLOCKS),
        block_x=min(items, THREADS_PER_BLOCK),
        stream=stream,
        params=arguments,
    )
