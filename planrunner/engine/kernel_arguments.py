"""A kernel's arguments as a plan writes them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from planrunner.core.errors import PlanMistake
from planrunner.core.values import describe
from planrunner.engine import scalars
from planrunner.engine.handles import Buffer, Handle, any_buffer
from planrunner.gpu.kernel_arguments import aggregate

ABOUT = (
    "A buffer passes its device pointer, an integer is an int32, a real is a float32, and "
    "`{uint64: 5}` names a type. `{struct: [...]}` passes those fields by value, with C's padding; "
    "`align` beside it is C's `alignas`. A list is an array, as is `{uint8: [1, 2]}`."
)
_OBJECTS = ("texture", "surface")
"""Handles that a kernel takes as they are."""
_ALIGNMENTS = tuple(2**power for power in range(9))


class Fields(NamedTuple):
    """The fields of a struct, or the elements of an array."""

    items: list[Argument]
    alignment: int = 1


Argument = bytes | Handle | Fields


def parse_kernel_arguments(values: object) -> list[Argument]:
    if not isinstance(values, list):
        raise PlanMistake(f"expected a list, not {describe(values)}")
    return list(map(_argument, values))


def _argument(value: object) -> Argument:
    match value:
        case bool():
            return bytes([value])
        case int() | float():
            return scalars.pack("int32" if isinstance(value, int) else "float32", value)
        case Handle() if value.kind in _OBJECTS:
            return value
        case list():
            return _array(value)
        case {"struct": fields, **rest} if rest.keys() <= {"align"}:
            return _struct(fields, rest.get("align", 1))
        case dict() if len(value) == 1 and "handle" not in value:
            ((type_name, number),) = value.items()
            if isinstance(number, list):
                return _array([{type_name: each} for each in number])
            return scalars.pack(scalars.TYPES.parse(type_name), number)
        case dict() if "handle" not in value:
            raise PlanMistake(f"to pass {describe(value)} as a struct, write {{struct: {{...}}}}")
    return any_buffer(value)


def _struct(fields: object, alignment: object) -> Fields:
    """Parse a struct from a list or a mapping. The keys of a mapping are ignored."""
    items = list(fields.values()) if isinstance(fields, dict) else fields
    if not isinstance(items, list) or not items:
        raise PlanMistake(f"a struct is a list or a mapping of fields, not {describe(fields)}")
    if not isinstance(alignment, int) or alignment not in _ALIGNMENTS:
        raise PlanMistake(
            f"align is a power of two up to {_ALIGNMENTS[-1]}, not {describe(alignment)}"
        )
    return Fields(parse_kernel_arguments(items), +alignment)


def _array(items: list[object]) -> Fields:
    parsed = parse_kernel_arguments(items)
    is_mixed = {int, float} <= set(map(type, items)) or len(set(map(len, shapes_of(parsed)))) != 1
    if is_mixed:
        raise PlanMistake(
            f"an array has items of one type, unlike {describe(items)}; "
            "name the type, as in {float32: [1, 2.5]}, or write {struct: [...]}"
        )
    return Fields(parsed)


def handles_in(argument: Argument) -> Iterator[Handle]:
    if isinstance(argument, Handle):
        yield argument
    elif isinstance(argument, Fields):
        for item in argument.items:
            yield from handles_in(item)


def pack(argument: Argument, address_of: Callable[[Buffer], int]) -> bytes:
    if isinstance(argument, bytes):
        return argument
    if isinstance(argument, Fields):
        return aggregate([pack(item, address_of) for item in argument.items], argument.alignment)
    value = address_of(argument) if isinstance(argument, Buffer) else argument.value
    return value.to_bytes(8, "little")


def shapes_of(arguments: Sequence[Argument]) -> list[bytes]:
    """Pack the arguments with null for every buffer, to learn their sizes and alignments."""
    return [pack(argument, lambda _: 0) for argument in arguments]
