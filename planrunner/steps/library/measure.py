"""Measurements of the hardware."""

from dataclasses import dataclass
from typing import Annotated

from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.hip_terms import StreamFlag
from planrunner.steps.arguments import integer_kind
from planrunner.steps.context import Context
from planrunner.steps.handles import RealBuffer
from planrunner.steps.metrics import median
from planrunner.steps.registry import step

Repeats = Annotated[int, integer_kind("How many copies to time.", 1, 1_000_000)]


@dataclass(frozen=True, slots=True)
class Bandwidth:
    gb_per_s: float
    min: float
    max: float


@step("measure.copy", gpu=True)
def copy(context: Context, dst: RealBuffer, src: RealBuffer, repeats: Repeats = 5) -> Bandwidth:
    """Time copies with device events, after a warm-up. Gives the median, in 10^9 bytes a second.

    dst: Where to.
    src: What to copy, all of it.
    """
    if dst.size < src.size:
        raise PlanMistake(f"dst has {dst.size:,} bytes, too few for the {src.size:,} of src")
    gpu = context.gpu
    on_gpu = next((buffer.device for buffer in (src, dst) if buffer.kind == "device"), None)
    with context.on_device(on_gpu):
        stream = gpu.stream_create(StreamFlag.NON_BLOCKING)
        start, stop = gpu.event_create(0), gpu.event_create(0)

        def milliseconds() -> float:
            gpu.event_record(start, stream)
            gpu.memcpy_async(dst.address, src.address, src.size, stream)
            gpu.event_record(stop, stream)
            gpu.event_synchronize(stop)
            return gpu.event_elapsed_time(start, stop)

        _warm_up, *times = (milliseconds() for _ in range(repeats + 1))
        gpu.event_destroy(start)
        gpu.event_destroy(stop)
        gpu.stream_destroy(stream)
    if not min(times) > 0:
        raise CheckFailed(f"the device says that a copy of {src.size:,} bytes took no time")
    rates = [src.size / time / 1e6 for time in times]
    return Bandwidth(median(rates), min(rates), max(rates))
