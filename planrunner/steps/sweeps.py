"""Fills or checks a buffer, choosing between the CPU and a kernel."""

import ctypes
import math

from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.core.units import MiB
from planrunner.engine import access, launches
from planrunner.engine.context import Context
from planrunner.engine.data_kernels import DataKernels
from planrunner.engine.handles import Buffer
from planrunner.gpu.contents import Contents, Kind
from planrunner.gpu.sweeps import CHUNK, HostSweeper, Sweep, Verdict
from planrunner.steps.patterns import SameAs

LEAST_FOR_A_KERNEL = 64 * MiB
"""A smaller buffer is copied in a few milliseconds, while the kernel takes a second to compile."""


def run_sweep(
    context: Context, buffer: Buffer, sweep: Sweep, by: str | None = None, is_pattern: bool = False
) -> Verdict:
    """Fill or check a buffer. `by` is `gpu` or `cpu` if the plan has chosen."""
    if by == "gpu":
        if obstacle := _obstacle(context, buffer, sweep):
            raise PlanMistake(f"a kernel cannot do this, since {obstacle}; leave out `by: gpu`")
        kernels = kernels_for(context, context.device_of(buffer))
        return _by_kernel(context, kernels, buffer, sweep)
    if buffer.kind != "device":
        return _in_place(context, buffer, sweep)
    is_for_a_kernel = not by and (is_pattern or _repays_a_kernel(context, buffer, sweep))
    if is_for_a_kernel and (usable := _kernels_if_possible(context, buffer, sweep)):
        return _by_kernel(context, usable, buffer, sweep)
    return _by_copies(context, buffer, sweep)


def kernels_for(context: Context, device: int) -> DataKernels:
    """The device's data kernels. Raises `Unsupported` if they cannot be compiled or loaded."""
    return context.devices.data_kernels(device, launches.arch_of(context, device))


def _repays_a_kernel(context: Context, buffer: Buffer, sweep: Sweep) -> bool:
    if buffer.size < LEAST_FOR_A_KERNEL or context.machine.backend == "emulated":
        return False
    # A plan may have denied the GPU access to virtual memory, and a kernel would then crash.
    return not any(each.allocation.reservation for each in _buffers(buffer, sweep))


def _buffers(buffer: Buffer, sweep: Sweep) -> list[Buffer]:
    return [buffer, sweep.wanted.buffer] if isinstance(sweep.wanted, SameAs) else [buffer]


def _obstacle(context: Context, buffer: Buffer, sweep: Sweep) -> str | None:
    wanted = sweep.wanted
    if any(each.kind == "pageable" and not each.registration for each in _buffers(buffer, sweep)):
        return "it cannot reach pageable memory"
    if isinstance(wanted, SameAs):
        other = wanted.buffer
        if other.kind == "device" and context.device_of(other) != context.device_of(buffer):
            return "the two buffers are on different GPUs"
        is_overlapping = other.allocation is buffer.allocation and (
            abs(other.offset - buffer.offset) < buffer.size
        )
        return "the two buffers overlap" if is_overlapping and sweep.writes else None
    if not isinstance(wanted, Contents):
        return "only the CPU works out a formula"
    if wanted.kind == Kind.RAMP and not all(map(math.isfinite, wanted.ramp_numbers)):
        return "the ramp is not finite"
    return None


def _kernels_if_possible(context: Context, buffer: Buffer, sweep: Sweep) -> DataKernels | None:
    is_on_gpus = all(each.kind == "device" for each in _buffers(buffer, sweep))
    if not is_on_gpus or _obstacle(context, buffer, sweep):
        return None
    try:
        return kernels_for(context, context.device_of(buffer))
    except Unsupported as reason:
        note = f"[the CPU fills and checks GPU memory through copies, since {reason}]\n"
        if note not in context.case.output:
            context.case.output.append(note)
        return None


def _by_kernel(context: Context, kernels: DataKernels, buffer: Buffer, sweep: Sweep) -> Verdict:
    for each in _buffers(buffer, sweep):
        access.wait_for_late_copies(context, each)

    def run() -> Verdict:
        with context.on_device(buffer.device) as device, kernels.lock:
            wanted, other = sweep.wanted, 0
            if isinstance(wanted, SameAs):
                other = access.device_pointer(context, wanted.buffer)
                wanted = Contents(Kind.REPEATED).typed(wanted.type_name)
            assert isinstance(wanted, Contents)
            if context.devices.holds.are_in_force:
                context.devices.require_own_queue(device)
            stream = context.devices.private_stream(device)
            place = access.device_pointer(context, buffer), buffer.size
            kernels.start_sweep(stream, *place, sweep.action, wanted, sweep.tolerance, other)
            context.gpu.call("hipStreamSynchronize", stream=stream)
            return kernels.verdict()

    return context.aside(run)


def _in_place(context: Context, buffer: Buffer, sweep: Sweep) -> Verdict:
    memory = access.read(context, buffer, 0, buffer.size)
    if sweep.writes:
        context.host.note_write(buffer.host_address, buffer.size)
    wanted = sweep.wanted
    if not sweep.checks and isinstance(wanted, Contents) and (byte := wanted.only_byte) is not None:
        ctypes.memset(buffer.host_address, byte, buffer.size)
        return Verdict()
    return HostSweeper(sweep).whole(memory)


def _by_copies(context: Context, buffer: Buffer, sweep: Sweep) -> Verdict:
    sweeper = HostSweeper(sweep)
    chunk = memoryview(bytearray(min(buffer.size, CHUNK)))
    for offset, size in sweep.chunks(buffer.size):
        if sweep.checks:
            access.read_into(context, buffer, offset, chunk[:size])
        sweeper.chunk(offset, chunk[:size])
        if sweep.writes:
            access.write(context, buffer, offset, chunk[:size])
    return sweeper.verdict
