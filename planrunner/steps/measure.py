"""Measurements of the hardware."""

from dataclasses import dataclass
from typing import Annotated

from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.engine.arguments import integer_kind
from planrunner.engine.context import Context
from planrunner.engine.handles import RealBuffer
from planrunner.engine.metrics import median
from planrunner.hip.bits import StreamFlag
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
        stream = gpu.call("hipStreamCreateWithFlags", flags=StreamFlag.NON_BLOCKING)
        start, stop = gpu.call("hipEventCreate"), gpu.call("hipEventCreate")
        copy = {"dst": dst.address, "src": src.address, "size": src.size, "stream": stream}

        def milliseconds() -> float:
            gpu.call("hipEventRecord", event=start, stream=stream)
            gpu.call("hipMemcpyAsync", **copy)
            gpu.call("hipEventRecord", event=stop, stream=stream)
            gpu.call("hipEventSynchronize", event=stop)
            return float(gpu.call("hipEventElapsedTime", start=start, stop=stop))

        _warm_up, *times = (milliseconds() for _ in range(repeats + 1))
        gpu.call("hipEventDestroy", event=start)
        gpu.call("hipEventDestroy", event=stop)
        gpu.call("hipStreamDestroy", stream=stream)
    if not min(times) > 0:
        raise CheckFailed(f"the device says that a copy of {src.size:,} bytes took no time")
    rates = [src.size / time / 1e6 for time in times]
    return Bandwidth(median(rates), min(rates), max(rates))
