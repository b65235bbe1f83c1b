"""What a name holds during translation: a plain value, or C++ that gives one when it runs."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from planrunner.core.values import describe
from planrunner.hip.kinds import Enum, Values

INTEGER, REAL, BOOLEAN = "long long", "double", "bool"
LONGEST_LIST = 256
"""The most items that are written out one by one."""
_UNITS = (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10))


class Untranslatable(Exception):
    """Something has no C++, as the message says. The translator adds the step's index."""

    step: int | None = None


class NotKnown(Untranslatable):
    """A value is needed now, and only the running program has it. Unrolling a loop may help."""


class Level(IntEnum):
    """How loosely an expression's outermost operator binds."""

    ATOM, UNARY, PRODUCT, SUM, BITS, COMPARISON, MASK, AND, OR, CHOICE = range(10)


@dataclass(frozen=True, eq=False)
class Code:
    """A C++ expression. This base class is for numbers and booleans."""

    text: str
    type: str = INTEGER
    level: Level = Level.ATOM
    is_natural: bool = False
    """It is never negative."""
    null: int | None = None
    """The number that stands for null."""

    def within(self, level: Level) -> str:
        return self.text if self.level <= level else f"({self.text})"

    def at(self, text: str) -> Code:
        """The same value, in a variable."""
        return replace(self, text=text, level=Level.ATOM)

    @property
    def is_unsigned(self) -> bool:
        return self.type.startswith(("u", "size_t"))

    @property
    def is_real(self) -> bool:
        return self.type in ("float", REAL)

    def __mul__(self, factor: int | Code) -> Code:
        """Multiply, since the table's formulas multiply and divide sizes."""
        text = f"{self.within(Level.PRODUCT)} * {as_code(factor).within(Level.UNARY)}"
        return Code(text, self.type, Level.PRODUCT, True)

    def __floordiv__(self, divisor: int | Code) -> Code:
        if divisor == 1:
            return self
        text = f"{self.within(Level.PRODUCT)} / {as_code(divisor).within(Level.UNARY)}"
        return Code(text, self.type, Level.PRODUCT, True)


@dataclass(frozen=True, eq=False)
class Word(Code):
    """An enum's value, or flags. `spell` gives the C for a short name."""

    kind: Enum | None = None
    spell: Callable[[Any], str] = str


class Text(Code):
    """A `const char*`."""


class Opaque(Code):
    """A value that can only be passed on, such as an IPC handle."""


@dataclass(frozen=True, eq=False)
class Handle(Code):
    noun: str = ""
    device: int | Code | None = None
    identity: object = None
    """Shared by the copies of a handle, so that a call which frees one is matched to its origin."""
    element_size: int = 1

    @property
    def value(self) -> bool:
        """Whether the handle is not null, which is all that the table's formulas ask of it."""
        return self.noun != "null"

    @property
    def is_made_up(self) -> bool:
        return self.noun in ("null", "raw")


@dataclass(frozen=True, eq=False)
class Buffer(Handle):
    """A buffer. Its noun is the kind of memory, or empty if only its address is known."""

    known_size: int | Code | None = None

    @property
    def size(self) -> int | Code:
        if self.known_size is None:
            raise Untranslatable("the size of a buffer that the runtime gave back")
        return self.known_size


@dataclass(frozen=True, eq=False)
class Sequence:
    """A list that stays a loop: its length may be known only when the program runs."""

    length: int | Code
    item: Callable[[int | Code], Any]
    address: str = ""
    """The address of the first item, if they are in an array of the runtime's own type."""

    def items(self) -> list[Any]:
        if isinstance(self.length, Code) or self.length > LONGEST_LIST:
            raise NotKnown("each item of a list that is long, or whose length is not yet known")
        return [self.item(index) for index in range(self.length)]


@dataclass(frozen=True, eq=False)
class Distinct:
    """A set."""

    of: list[Any] | Sequence


@dataclass(frozen=True, eq=False)
class Tally:
    """A mapping to counts, which lacks the keys whose count is 0."""

    text: str
    count: Callable[[Any], Code]


@dataclass(frozen=True, eq=False)
class Overlay:
    """A union that the runtime filled in. How the plan uses it says which case it means."""

    cases: list[Any]


class Record(Values):
    """A step's result that has fields."""


NULL = Buffer("nullptr", "void*", noun="null", known_size=0)


def is_known(value: object) -> bool:
    if isinstance(value, list):
        return all(map(is_known, value))
    if isinstance(value, dict):
        return not isinstance(value, Record) and all(map(is_known, value.values()))
    return not isinstance(value, Code | Sequence | Distinct | Tally | Overlay)


def known(value: Any, what: str) -> Any:
    if not is_known(value):
        raise NotKnown(f"{what} that is known only while the case runs")
    return value


def items_of(value: Any) -> list[Any]:
    if isinstance(value, Sequence):
        return value.items()
    if isinstance(value, list | dict | set):
        return sorted(value) if isinstance(value, set) else list(value)
    raise NotKnown("each item of a value that is known only while the case runs")


def with_leaves(value: Any, change: Callable[[Code], Code]) -> Any:
    """A copy in which each piece of C++ has been changed."""
    match value:
        case Buffer():
            size, device = (with_leaves(each, change) for each in (value.known_size, value.device))
            return replace(change(value), known_size=size, device=device)  # type: ignore[call-arg]
        case Handle():
            return replace(change(value), device=with_leaves(value.device, change))  # type: ignore[call-arg]
        case Text() | Tally() | Distinct() | Overlay():
            raise NotKnown("a value that would outlive the block that has it")
        case Code():
            return change(value)
        case list() | Sequence():
            return [with_leaves(item, change) for item in items_of(value)]
        case dict():
            return type(value)({name: with_leaves(item, change) for name, item in value.items()})
    return value


def as_code(value: object) -> Code:
    match value:
        case Code():
            return value
        case None:
            return NULL
        case bool():
            return Code(str(value).lower(), BOOLEAN, is_natural=True)
        case int():
            return _integer(int(value))
        case float() if math.isfinite(value):
            return Code(repr(float(value)), REAL, Level.UNARY if value < 0 else Level.ATOM)
        case float():
            return Code(f"({'0.0' if math.isnan(value) else math.copysign(1, value)} / 0.0)", REAL)
        case str():
            return Text(quoted(value), "const char*")
    raise NotKnown(f"{describe(value) if is_known(value) else 'a list'} as one C++ value")


def _integer(number: int) -> Code:
    if not -(1 << 63) < number < 1 << 64:
        raise Untranslatable(f"{number}, which is wider than 64 bits")
    if number < 0:
        return Code(str(number), "int" if number > -(1 << 31) else INTEGER, Level.UNARY)
    if number >= 1 << 63:
        return Code(f"{number:#x}", "unsigned long long", is_natural=True)
    for unit, shift in _UNITS:
        if number >= 4096 and not number % (1 << shift):
            return Code(f"{number >> shift} * {unit}", INTEGER, Level.PRODUCT, True)
    return Code(str(number), "int" if number < 1 << 31 else INTEGER, is_natural=True)


def spelt(*values: object) -> str:
    """The C++ for these values, as a function's argument list."""
    return ", ".join(as_code(value).text for value in values)


def quoted(text: str | bytes) -> str:
    """A string literal. Octal escapes end by themselves, whereas hexadecimal ones do not."""
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(text)
    )
    return '"' + "".join(plain).replace("\\042", '\\"').replace("\\012", "\\n") + '"'
