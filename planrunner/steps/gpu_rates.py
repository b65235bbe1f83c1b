"""Measurements inside one GPU: its memory and its arithmetic."""

import time
from dataclasses import dataclass
from typing import Annotated

from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.engine import access, scalars
from planrunner.engine.arguments import Duration, word_kind
from planrunner.engine.barrier import Cancelled
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer, RealBuffer
from planrunner.engine.metrics import median
from planrunner.gpu import contents
from planrunner.gpu.data_kernels import CHAINS, COUNT_UP, OPERATIONS_PER_ROUND, THREADS
from planrunner.gpu.sweeps import Action, Sweep
from planrunner.steps import mismatches
from planrunner.steps.hip.calling import make_call
from planrunner.steps.measure import Repeats, effort, is_on_hardware
from planrunner.steps.registry import step
from planrunner.steps.stopwatch import stopwatch
from planrunner.steps.sweeps import kernels_for, run_sweep

_LOAD = (1 << 22, 1 << 15)
"""The number of elements and of rounds. Every sum stays below 2**24, so is exact in a float32."""
_TOKEN_LOAD = (THREADS * CHAINS, 16)
"""A minimal load for the emulator and the simulator, whose rates are meaningless."""

FloatType = Annotated[str, word_kind("The type of the numbers.", Vocabulary("type", COUNT_UP))]


@dataclass(frozen=True, slots=True)
class MemoryBandwidth:
    read: float
    write: float


@dataclass(frozen=True, slots=True)
class Arithmetic:
    gflop_per_s: float
    min: float
    max: float


@step("measure.memory", gpu=True)
def memory(context: Context, buffer: RealBuffer, repeats: Repeats | None = None) -> MemoryBandwidth:
    """Measure how fast kernels write and read a GPU's memory, as medians in GB/s (10^9 bytes).

    Each sample writes new random data, and the step fails unless the same data is read back.

    buffer: Device memory, which is overwritten. Make it far larger than the GPU's caches.
    """
    if buffer.kind != "device":
        raise PlanMistake(f"expected device memory, not {buffer.kind}; use measure.copy for that")
    access.wait_for_late_copies(context, buffer)
    device = context.device_of(buffer)
    kernels, (repeats, _) = kernels_for(context, device), effort(context, repeats, None)
    with stopwatch(context, [device], is_gated=is_on_hardware(context)) as watch:

        def rate(action: Action, sample: int) -> float:
            wanted, stream = contents.seeded(sample), watch.lanes[0].stream
            with kernels.lock:
                times = watch.time(
                    lambda: kernels.start_sweep(stream, buffer.address, buffer.size, action, wanted)
                )
                verdict = kernels.verdict()
            if verdict.wrong:
                raise mismatches.failure(verdict, Sweep(action, wanted), buffer.size, False)
            return buffer.size / times.whole / 1e9

        samples = [(rate(Action.FILL, n), rate(Action.CHECK, n)) for n in range(repeats)]
    writes, reads = (list(rates) for rates in zip(*samples, strict=True))
    return MemoryBandwidth(read=median(reads), write=median(writes))


@step("measure.arithmetic", gpu=True)
def arithmetic(context: Context, type: FloatType = "float32", duration: Duration = 1) -> Arithmetic:
    """Load the current GPU with fused multiply-adds, and fail if any result is wrong.

    Gives the median, lowest and highest rate, in 10^9 operations a second. A multiply-add counts as
    two operations. It loads the vector units, and not the matrix units.

    duration: Keep taking samples for this long. Emulated and simulated GPUs take one tiny sample.
    """
    kernels, is_real = kernels_for(context, context.device), is_on_hardware(context)
    count, rounds = _LOAD if is_real else _TOKEN_LOAD
    with context.gpu.beside_captures():
        numbers: Buffer = make_call(context, "hipMalloc", size=count * scalars.size_of(type))
    before = Sweep(Action.FILL, contents.ramp(0, 1, type))
    after = Sweep(Action.CHECK, contents.ramp(rounds, 1, type))
    rates: list[float] = []
    with stopwatch(context, [context.device], is_gated=is_real) as watch:
        load = (watch.lanes[0].stream, type, numbers.address, count, rounds)
        deadline = time.monotonic() + duration * is_real
        while not rates or time.monotonic() < deadline:
            if context.case.ending:
                raise Cancelled
            run_sweep(context, numbers, before, by="gpu")
            seconds = watch.time(lambda: kernels.start_count_up(*load)).whole
            if (verdict := run_sweep(context, numbers, after, by="gpu")).wrong:
                wrong = mismatches.failure(verdict, after, numbers.size, is_typed=True)
                message = f"GPU {context.device} gave wrong {type} results: {wrong}"
                raise CheckFailed(message, expected=wrong.expected, actual=wrong.actual)
            rates.append(count * rounds * OPERATIONS_PER_ROUND / seconds / 1e9)
    with context.gpu.beside_captures():
        make_call(context, "hipFree", buffer=numbers)
    return Arithmetic(median(rates), min(rates), max(rates))
