"""Measurements of the hardware."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.core.text import unknown
from planrunner.core.units import GiB, KiB, MiB, format_bytes
from planrunner.core.values import describe
from planrunner.engine.arguments import DeviceId, integer_kind, whole_number, word_kind
from planrunner.engine.context import Context
from planrunner.engine.handles import FROM_A_STEP, RealBuffer, real_buffer
from planrunner.engine.kinds import Kind
from planrunner.engine.metrics import median
from planrunner.steps.kernels import check_reach
from planrunner.steps.registry import step
from planrunner.steps.ring import Ring
from planrunner.steps.stopwatch import stopwatch
from planrunner.steps.transfers import (
    Transfer,
    check_alignment,
    check_transfer,
    time_transfers,
)

_REPEATS = 5
_PASSES = 16
_ENOUGH_BYTES = 8 * GiB
"""Large copies need few passes, since the error of a sample is a few microseconds."""
_MOST_COPIES = 4096
_SMALLEST_RING = 128 * KiB
"""With a smaller ring, the kernel's launch would be a large part of the time."""


def _transfer(value: object) -> Transfer:
    if not isinstance(value, dict):
        raise PlanMistake(f"expected {{dst: BUFFER, src: BUFFER}}, not {describe(value)}")
    for key in value.keys() - Transfer._fields:
        raise PlanMistake(unknown("key", key, Transfer._fields))
    if not {"dst", "src"} <= value.keys():
        raise PlanMistake("it needs both dst and src")
    gpu = None if value.get("gpu") is None else whole_number(0, (1 << 31) - 1)(value["gpu"])
    return Transfer(real_buffer(value["dst"]), real_buffer(value["src"]), gpu)


def _transfers(value: object) -> list[Transfer]:
    if not isinstance(value, list):
        raise PlanMistake(f"expected a list of {{dst, src}}, not {describe(value)}")
    if not 0 < len(value) <= _MOST_COPIES:
        raise PlanMistake(f"expected 1 to {_MOST_COPIES:,} copies, not {len(value):,}")
    transfers = []
    for place, item in enumerate(value):
        try:
            transfers.append(_transfer(item))
        except PlanMistake as mistake:
            raise PlanMistake(f"at index {place}, {mistake}") from None
    return transfers


_TRANSFER_SCHEMA = {
    "type": "object",
    "properties": {
        "dst": FROM_A_STEP | {"description": "Where to."},
        "src": FROM_A_STEP | {"description": "What to copy, all of it."},
        "gpu": {"type": ["integer", "string"], "description": "The GPU that does the work."},
    },
    "required": ["dst", "src"],
    "additionalProperties": False,
}
Transfers = Annotated[
    Sequence[Transfer],
    Kind(
        f"Up to {_MOST_COPIES:,} of `{{dst, src, [gpu]}}`, which mean the same as in measure.copy.",
        {"type": "array", "items": {"anyOf": [_TRANSFER_SCHEMA, FROM_A_STEP]}, "minItems": 1},
        _transfers,
    ),
]
Engine = Annotated[
    str,
    word_kind(
        "Who moves the bytes: the runtime's hipMemcpyAsync, or a kernel.",
        Vocabulary("engine", ("copy", "kernel")),
    ),
]
Repeats = Annotated[
    int,
    integer_kind(
        f"How many samples to take. By default {_REPEATS}, or 1 on emulated and simulated GPUs.",
        1,
        1_000_000,
    ),
]
Passes = Annotated[
    int,
    integer_kind(
        f"How many times a sample makes the copy. By default {_PASSES}, or fewer if all the "
        f"samples would move over {format_bytes(_ENOUGH_BYTES)}; 1 on emulated and simulated GPUs.",
        1,
        256,
    ),
]


@dataclass(frozen=True, slots=True)
class Bandwidth:
    gb_per_s: float
    min: float
    max: float


@dataclass(frozen=True, slots=True)
class Bandwidths:
    each: list[float]
    total: float


@step("measure.copy", gpu=True)
def copy(
    context: Context,
    dst: RealBuffer,
    src: RealBuffer,
    repeats: Repeats | None = None,
    engine: Engine = "copy",
    gpu: DeviceId | None = None,
    passes: Passes | None = None,
) -> Bandwidth:
    """Measure a copy's bandwidth. Gives the median, lowest and highest, in GB/s (10^9 bytes).

    The copies are queued before any starts, so the host's time is left out, unless the host takes
    part in them. Copying by kernel to or from another GPU needs peer access.

    dst: The destination buffer.
    src: The source buffer, which is copied whole.
    gpu: The GPU that does the work. By default that of `src`, or else that of `dst`.
    """
    transfer = Transfer(dst, src, gpu)
    check_transfer(context, transfer, engine)
    repeats, passes = effort(context, repeats, passes, src.size)
    samples = time_transfers(context, [transfer], engine, repeats, passes)
    rates = [passes * src.size / sample.whole / 1e9 for sample in samples]
    return Bandwidth(median(rates), min(rates), max(rates))


@step("measure.copies", gpu=True)
def copies(
    context: Context,
    copies: Transfers,
    repeats: Repeats | None = None,
    engine: Engine = "copy",
    passes: Passes | None = None,
) -> Bandwidths:
    """Measure the bandwidth of copies that start together, as medians in GB/s (10^9 bytes).

    `each` has the rate of each copy while the others run. `total` is all the bytes divided by the
    time until the last copy ends.
    """
    for place, transfer in enumerate(copies):
        check_transfer(context, transfer, engine, prefix=f"copies[{place}].")
    sizes = [transfer.src.size for transfer in copies]
    repeats, passes = effort(context, repeats, passes, max(sizes))
    samples = time_transfers(context, copies, engine, repeats, passes)
    each = [
        median([passes * size / sample.each[place] / 1e9 for sample in samples])
        for place, size in enumerate(sizes)
    ]
    return Bandwidths(each, median([passes * sum(sizes) / s.whole / 1e9 for s in samples]))


def is_on_hardware(context: Context) -> bool:
    return context.machine.backend not in ("emulated", "sim")


def effort(
    context: Context, repeats: int | None, passes: int | None, size: int = 0
) -> tuple[int, int]:
    """Choose the numbers of samples and passes.

    Without hardware, one of each is the default: the emulator's times are never judged, and the
    simulator's never vary.
    """
    if not is_on_hardware(context):
        return repeats or 1, passes or 1
    repeats = repeats or _REPEATS
    return repeats, passes or max(1, min(_PASSES, _ENOUGH_BYTES // (repeats * max(size, MiB))))


@step("measure.latency", gpu=True)
def latency(context: Context, buffer: RealBuffer, repeats: Repeats | None = None) -> float:
    """Measure the current GPU's memory latency by pointer chasing, in nanoseconds per load.

    The result is the median of the samples. One thread follows a chain through the buffer, from
    each of several compute units in turn. If the chain ends in the wrong place, the step fails.

    buffer: At least 128KiB that a kernel can reach. It is overwritten. A buffer in the GPU's own
        memory that fits in its cache measures the cache's latency.
    """
    check_reach("buffer", buffer)
    check_alignment("buffer", buffer)
    if buffer.size < _SMALLEST_RING:
        least = format_bytes(_SMALLEST_RING)
        raise PlanMistake(f"the buffer has {buffer.size:,} bytes; use {least} or more")
    repeats, passes = effort(context, repeats, None)
    with stopwatch(context, [context.device], is_gated=True) as watch:
        ring = Ring(context, buffer, watch.lanes[0], passes)
        watch.run(ring.link)
        samples = []
        for number in range(repeats):
            seconds = watch.time(partial(ring.chase, number)).whole
            ring.check_ends(number)
            samples.append(seconds * 1e9 / (passes * ring.loads))
    return median(samples)
