"""A plugin's step that holds a kernel to the CPU: the same bytes, and the same verdict."""

import random

from planrunner.api import CheckFailed, step
from planrunner.core.units import Percent
from planrunner.engine import access, scalars
from planrunner.engine.handles import RealBuffer
from planrunner.gpu import contents
from planrunner.gpu.sweeps import CHUNK, Action, Sweep
from planrunner.steps.patterns import SameAs
from planrunner.steps.sweeps import run_sweep

BYTES = [
    *(contents.pattern(name, 61, flip) for name in contents.PATTERNS for flip in (False, True)),
    contents.repeated(b"\x5a"),
    contents.seeded(-1),
]
ODD_FLOATS = [0.0, -0.0, float("nan"), float("inf"), 6e-8, -1.5]


def numbers(type_name, count):
    """Ramps that use the type's range, and values that have more than one spelling."""
    if "float" in type_name:
        ramps = [(-60000, 120000 / count), (1e-7, -1e-4 / count), (0.1, 1 / 3 / count)]
        values = ODD_FLOATS
    else:
        bits = 8 * scalars.size_of(type_name)
        least = 0 if type_name[0] == "u" else -(1 << bits - 1)
        most, stride = least + (1 << bits) - 1, ((1 << bits) - 1) // count
        ramps, values = [(least, stride), (most, -stride)], [least, most, 100]
    yield from (contents.ramp(*ramp, type_name) for ramp in ramps)
    yield from (contents.repeated(scalars.pack(type_name, v)).typed(type_name) for v in values)


def bytes_of(context, buffer):
    starts = range(0, buffer.size, CHUNK)
    return b"".join(access.read(context, buffer, at, min(CHUNK, buffer.size - at)) for at in starts)


def spoil(context, buffer, rng, width=1):
    """Some lone bits, a run of bytes, an element's lowest and highest bits, and the last byte."""
    element = rng.randrange(buffer.size // width) * width
    flips = [(rng.randrange(buffer.size), 1 << rng.randrange(8)) for _ in range(3)]
    flips += [(at, 0xFF) for at in range(element, min(element + 3, buffer.size))]
    element = rng.randrange(buffer.size // width) * width
    flips += [(element, 1), (width - 1, 0x80), (buffer.size - 1, 2)]
    for at, mask in rng.sample(flips, rng.randint(1, len(flips))):
        access.write(context, buffer, at, bytes([access.read(context, buffer, at, 1)[0] ^ mask]))


def agree(what, by_gpu, by_cpu):
    if by_gpu != by_cpu:
        raise CheckFailed(f"{what}: the GPU gave {by_gpu!s:.300}, and the CPU {by_cpu!s:.300}")


def compare(context, buffer, twin, wanted, tolerances, rng):
    """Gives how many of the checks found something wrong."""
    run_sweep(context, buffer, Sweep(Action.FILL, wanted), "gpu")
    run_sweep(context, twin, Sweep(Action.FILL, wanted), "cpu")
    agree(f"filling {wanted}", bytes_of(context, buffer), bytes_of(context, twin))
    agree(wanted, run_sweep(context, buffer, Sweep(Action.CHECK, wanted), "gpu").wrong, 0)
    spoil(context, buffer, rng, wanted.width)
    same, failures = SameAs(context, twin, wanted.type_name), 0
    for tolerance in tolerances:
        sweep = Sweep(Action.CHECK, wanted, tolerance)
        verdict = run_sweep(context, buffer, sweep, "cpu")
        agree(sweep, run_sweep(context, buffer, sweep, "gpu"), verdict)
        failures += bool(verdict.wrong)
    agree(same, run_sweep(context, buffer, Sweep(Action.CHECK, same, tolerance), "gpu"), verdict)
    return failures


@step("test.bytes_agree", check=True, gpu=True)
def bytes_agree(context, buffer: RealBuffer, twin: RealBuffer) -> None:
    rng = random.Random(buffer.size)
    for wanted in BYTES:
        agree(f"failures in {wanted}", compare(context, buffer, twin, wanted, [0], rng), 1)
        run_sweep(context, twin, Sweep(Action.FILL, SameAs(context, buffer, "uint8")), "gpu")
        sweep = Sweep(Action.INVERT | rng.choice([0, Action.DESCENDING]), wanted)
        verdict = run_sweep(context, twin, sweep, "cpu")
        agree(sweep, run_sweep(context, buffer, sweep, "gpu"), verdict)
        agree(f"after {sweep}", bytes_of(context, buffer), bytes_of(context, twin))


@step("test.numbers_agree", check=True, gpu=True)
def numbers_agree(context, buffer: RealBuffer, twin: RealBuffer) -> None:
    rng, tolerances, checks, failures = random.Random(buffer.size), [0, 1, Percent(0.05)], 0, 0
    for type_name in scalars.FORMATS:
        for wanted in numbers(type_name, buffer.size // scalars.size_of(type_name)):
            failures += compare(context, buffer, twin, wanted, tolerances, rng)
            checks += len(tolerances)
    if not checks / 2 < failures < checks:
        raise CheckFailed(f"{failures} of {checks} checks failed, so the cases are one-sided")
