"""Buffers: their contents, wherever they are. None of these steps synchronises."""

from typing import Annotated

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.core.text import count
from planrunner.core.units import format_bytes
from planrunner.core.values import describe
from planrunner.engine import access, scalars
from planrunner.engine.arguments import (
    Boolean,
    Bound,
    Byte,
    Count,
    Size,
    integer_kind,
    parse_number,
    word_kind,
)
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer, RealBuffer
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.scalars import ScalarType
from planrunner.expressions import Expression
from planrunner.expressions.formulas import check_formula
from planrunner.gpu import contents
from planrunner.gpu.sweeps import Action, Sweep, Wanted
from planrunner.hip.bits import HostRegisterFlag
from planrunner.steps import content_guards, mismatches, numa, patterns
from planrunner.steps.registry import step
from planrunner.steps.sweeps import LEAST_FOR_A_KERNEL, run_sweep


def _ramp(value: object) -> tuple[float, float]:
    if not isinstance(value, dict) or not value.keys() <= {"start", "step"}:
        raise PlanMistake(f"expected {{start: 0, step: 1}}, not {describe(value)}")
    return parse_number(value.get("start", 0)), parse_number(value.get("step", 1))


def _formula(expression: Expression) -> Expression:
    check_formula(expression.tree)
    return expression


_CONTENTS = ("byte", "seed", "value", "ramp", "each", "same_as", "pattern")
_OF_A_PATTERN = dict.fromkeys(("round", "inverted"), ("pattern",))
ALLOCATORS = {"device": "hipMalloc", "pinned": "hipHostMalloc", "managed": "hipMallocManaged"}
_KINDS = Vocabulary("kind", ("pageable", "pinned", "registered", "device", "managed"))
_RAMP_SCHEMA = {
    "type": "object",
    "properties": {"start": {"type": "number"}, "step": {"type": "number"}},
    "additionalProperties": False,
}
BufferKind = Annotated[str, word_kind("Where the memory is, and how it is held.", _KINDS)]
Seed = Annotated[int, integer_kind("Random bytes from this seed.", -(1 << 63), (1 << 64) - 1)]
Value = Annotated[float, Kind("This number in every element.", {"type": "number"}, parse_number)]
Ramp = Annotated[tuple[float, float], Kind("Element i is start + i * step.", _RAMP_SCHEMA, _ramp)]
Pattern = Annotated[
    str, word_kind("A memory test's pattern.", Vocabulary("pattern", contents.PATTERNS))
]
Round = Annotated[
    int,
    integer_kind(
        "Moves `walking_bit` on by so many bits, and is the seed of `random`.", 0, (1 << 64) - 1
    ),
]
Processor = Annotated[
    str,
    word_kind(
        "Who does the work. By default a kernel does it in device memory, for a pattern or from "
        f"{format_bytes(LEAST_FOR_A_KERNEL)} up, and the CPU does all else.",
        Vocabulary("processor", ("cpu", "gpu")),
    ),
]
Each = Annotated[
    Expression,
    Kind(
        "A formula for the element whose index is `i`, such as `i * i`.",
        {"type": ["string", "number"]},
        _formula,
        Form.FORMULA,
    ),
]


@step("buffer.alloc", gpu=lambda arguments: str(arguments.get("kind")).lower() != "pageable")
def alloc(context: Context, size: Size, kind: BufferKind) -> Buffer:
    """Allocate a buffer of the given kind, so that the kind can be an axis of the matrix.

    Registered memory is also mapped.
    """
    from planrunner.steps.hip.calling import make_call

    if kind in ALLOCATORS:
        allocated: Buffer = make_call(context, ALLOCATORS[kind], size=size)
        return allocated
    buffer = numa.alloc(context, size)
    if kind == "registered":
        make_call(context, "hipHostRegister", buffer=buffer, flags=HostRegisterFlag.MAPPED)
    return buffer


@step("buffer.fill", one_of=_CONTENTS, requires=_OF_A_PATTERN)
def fill(
    context: Context,
    buffer: RealBuffer,
    byte: Byte | None = None,
    seed: Seed | None = None,
    value: Value | None = None,
    ramp: Ramp | None = None,
    each: Each | None = None,
    same_as: RealBuffer | None = None,
    type: ScalarType = "float32",
    pattern: Pattern | None = None,
    round: Round = 0,
    inverted: Boolean = False,
    by: Processor | None = None,
) -> None:
    """Write every byte of a buffer.

    same_as: Write the contents of this other buffer.
    inverted: Write the bitwise complement of the pattern.
    """
    wanted: Wanted
    if pattern:
        wanted = contents.pattern(pattern, round, inverted)
    else:
        wanted = _wanted(context, buffer, byte, seed, value, ramp, each, same_as, type)
    run_sweep(context, buffer, Sweep(Action.FILL, wanted), by, is_pattern=bool(pattern))


@step("buffer.expect", check=True, one_of=_CONTENTS, requires=_OF_A_PATTERN)
def expect(
    context: Context,
    buffer: RealBuffer,
    byte: Byte | None = None,
    seed: Seed | None = None,
    value: Value | None = None,
    ramp: Ramp | None = None,
    each: Each | None = None,
    same_as: RealBuffer | None = None,
    type: ScalarType = "float32",
    tolerance: Bound = 0,
    pattern: Pattern | None = None,
    round: Round = 0,
    inverted: Boolean = False,
    by: Processor | None = None,
) -> None:
    """Check every byte of a buffer.

    same_as: Compare with this other buffer: byte for byte, or as elements with `tolerance`.
    tolerance: How far an element may be from its expected value. A percentage is relative to that
        value. It cannot be used with `byte`, `seed` or `pattern`.
    inverted: Expect the bitwise complement of the pattern.
    """
    content_guards.check_tolerance(tolerance, (byte, seed, pattern) != (None, None, None))
    is_typed = bool(tolerance) or any(given is not None for given in (value, ramp, each))
    type_name = type if is_typed else "uint8"
    wanted: Wanted
    if pattern:
        wanted = contents.pattern(pattern, round, inverted)
    else:
        wanted = _wanted(context, buffer, byte, seed, value, ramp, each, same_as, type_name)
    content_guards.count_elements(buffer.size, type_name)
    sweep = Sweep(Action.CHECK, wanted, tolerance)
    if (verdict := run_sweep(context, buffer, sweep, by, is_pattern=bool(pattern))).wrong:
        raise mismatches.failure(verdict, sweep, buffer.size, is_typed)


@step("buffer.invert", check=True)
def invert(
    context: Context,
    buffer: RealBuffer,
    pattern: Pattern,
    round: Round = 0,
    inverted: Boolean = False,
    descending: Boolean = False,
    by: Processor | None = None,
) -> None:
    """Check each word against a pattern, and write its complement straight afterwards.

    This is one sweep of the moving inversions memory test, which finds writes that corrupt a word
    further on.

    inverted: The buffer holds the complement of the pattern, and is left with the pattern.
    descending: Go from the buffer's end to its start.
    """
    action = Action.INVERT | Action.DESCENDING if descending else Action.INVERT
    sweep = Sweep(action, contents.pattern(pattern, round, inverted))
    if (verdict := run_sweep(context, buffer, sweep, by, is_pattern=True)).wrong:
        raise mismatches.failure(verdict, sweep, buffer.size, is_typed=False)


@step("buffer.read")
def read(
    context: Context, buffer: RealBuffer, index: Count = 0, type: ScalarType = "float32"
) -> float:
    """Read one element of a buffer.

    index: The element's index, from 0.
    """
    width = scalars.size_of(type)
    if (index + 1) * width > buffer.size:
        held = count(buffer.size // width, f"{type} element")
        raise PlanMistake(f"index {index:,} is outside a buffer of {held}")
    return scalars.unpack(type, access.read(context, buffer, index * width, width))


def _wanted(
    context: Context,
    buffer: Buffer,
    byte: int | None,
    seed: int | None,
    value: float | None,
    ramp: tuple[float, float] | None,
    each: Expression | None,
    same_as: Buffer | None,
    type_name: str,
) -> Wanted:
    if byte is not None:
        return contents.repeated(bytes([byte]))
    if seed is not None:
        return contents.seeded(seed)
    if same_as is not None:
        content_guards.check_same_size(buffer.size, same_as.size)
        content_guards.check_another_buffer(
            same_as.allocation is buffer.allocation and same_as.offset == buffer.offset
        )
        return patterns.SameAs(context, same_as, type_name)
    elements = content_guards.count_elements(buffer.size, type_name)
    if each is not None:
        return patterns.Formula(each, context.scope, type_name)
    if ramp is None:
        return contents.repeated(scalars.pack(type_name, value)).typed(type_name)
    start, step = ramp
    for index in (0, min(1, elements - 1), elements - 1):
        scalars.pack(type_name, start + step * index)
    return contents.ramp(start, step, type_name)
