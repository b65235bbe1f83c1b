"""Queues and times copies, made by a copy engine or by a kernel."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from planrunner.core.errors import PlanMistake
from planrunner.core.idlist import name_ids
from planrunner.engine import access, launches
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.gpu.kernels import COPY_VECTORS, VECTOR_BYTES
from planrunner.steps.kernels import check_reach
from planrunner.steps.stopwatch import Lane, Stopwatch, Times, stopwatch

_BLOCKS_PER_UNIT = 4
"""Half of what a compute unit holds. It is enough to keep the GPU's own memory busy."""


class Transfer(NamedTuple):
    dst: Buffer
    src: Buffer
    gpu: int | None = None

    @property
    def is_asynchronous(self) -> bool:
        """Whether hipMemcpyAsync is sure to return before it has made this copy."""
        ends = (self.dst, self.src)
        is_locked = all(end.kind in ("device", "pinned") or end.registration for end in ends)
        return is_locked and any(end.kind == "device" for end in ends)


def time_transfers(
    context: Context, transfers: Sequence[Transfer], engine: str, repeats: int, passes: int
) -> list[Times]:
    """Take a sample for each repeat, in which all transfers run concurrently, `passes` times."""
    devices = [_device_for(context, transfer) for transfer in transfers]
    by_kernel = engine == "kernel"
    is_gated = by_kernel or all(transfer.is_asynchronous for transfer in transfers)
    with stopwatch(context, devices, is_gated) as watch:
        queue = partial(_by_kernel if by_kernel else _by_copy_engine, context, watch, transfers)
        # A runtime loads and allocates on first use, and might wait for the gate to do so.
        watch.run(partial(queue, 1))
        warm_up = partial(queue, passes // 4) if is_gated and passes >= 4 else None
        return [watch.time(partial(queue, passes), warm_up) for _ in range(repeats)]


def check_transfer(context: Context, transfer: Transfer, engine: str, prefix: str = "") -> None:
    dst, src, gpu = transfer
    if dst.size < src.size:
        raise PlanMistake(
            f"{prefix}dst has {dst.size:,} bytes, too few for the {src.size:,} of src"
        )
    if gpu is not None and gpu not in (present := range(len(context.machine.gpus))):
        raise PlanMistake(f"{prefix}gpu is {gpu}, and this machine has {name_ids('GPU', present)}")
    for name, buffer in (("dst", dst), ("src", src)):
        context.admit(prefix + name, buffer)
        if engine == "kernel":
            check_reach(prefix + name, buffer)
            check_alignment(prefix + name, buffer)


def check_alignment(name: str, buffer: Buffer) -> None:
    if buffer.address % VECTOR_BYTES:
        raise PlanMistake(f"for a kernel, {name} must start at a multiple of {VECTOR_BYTES} bytes")


def compute_units(context: Context, device: int) -> int:
    attribute = "multiprocessor_count"
    return int(context.gpu.call("hipDeviceGetAttribute", attribute=attribute, device=device))


def _device_for(context: Context, transfer: Transfer) -> int:
    owners = (end.device for end in (transfer.src, transfer.dst) if end.kind == "device")
    return next(gpu for gpu in (transfer.gpu, *owners, context.device) if gpu is not None)


def _by_copy_engine(
    context: Context, watch: Stopwatch, transfers: Sequence[Transfer], passes: int
) -> None:
    """Queue the copies one pass at a time, so that copies which share an engine alternate."""
    for _ in range(passes):
        for lane, (dst, src, _gpu) in zip(watch.lanes, transfers, strict=True):
            watch.visit(lane.device)
            context.gpu.call(
                "hipMemcpyAsync",
                dst=dst.address,
                src=src.address,
                size=src.size,
                stream=lane.stream,
            )


def _by_kernel(
    context: Context, watch: Stopwatch, transfers: Sequence[Transfer], passes: int
) -> None:
    """Queue copy kernels, dividing a GPU's compute units so that they all run at once."""
    sharers = Counter(lane.device for lane in watch.lanes)
    # An AMD GPU may cache another's memory until a kernel ends, so there each pass is a launch.
    launch_count = passes if context.machine.vendor == "amd" else 1
    for _ in range(launch_count):
        for lane, transfer in zip(watch.lanes, transfers, strict=True):
            watch.visit(lane.device)
            _launch(context, lane, transfer, passes // launch_count, sharers[lane.device])


def _launch(context: Context, lane: Lane, transfer: Transfer, passes: int, sharers: int) -> None:
    dst, src = (access.device_pointer(context, end) for end in (transfer.dst, transfer.src))
    size = transfer.src.size
    blocks = max(1, compute_units(context, lane.device) * _BLOCKS_PER_UNIT // sharers)
    threads = min(blocks * launches.THREADS_PER_BLOCK, max(size // VECTOR_BYTES, VECTOR_BYTES))
    arguments = launches.words(src, dst, size, passes)
    launches.start(context, COPY_VECTORS, lane.device, threads, arguments, lane.stream)
