"""Sizes, durations and percentages: numbers that print with their units."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from fractions import Fraction

KiB, MiB, GiB, TiB = 1 << 10, 1 << 20, 1 << 30, 1 << 40

_BINARY = {"TiB": TiB, "GiB": GiB, "MiB": MiB, "KiB": KiB}
_DECIMAL = {"TB": 10**12, "GB": 10**9, "MB": 10**6, "KB": 10**3, "B": 1}
_SIZE_UNITS = {unit.lower(): factor for unit, factor in (_BINARY | _DECIMAL).items()}
_TIME_UNITS = {
    "h": Fraction(3600),
    "m": Fraction(60),
    "min": Fraction(60),
    "s": Fraction(1),
    "sec": Fraction(1),
    "ms": Fraction(1, 10**3),
    "us": Fraction(1, 10**6),
    "ns": Fraction(1, 10**9),
}
_QUANTITY = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?|\.[0-9]{1,30}) ?([A-Za-z]{1,3}|%)")
_HALF_WRITTEN_SIZE = re.compile(r"([0-9.]+) ?([KMGT]|[kgt])i?")
_DIGITS_OF_A_FLOAT = 17


class Size(int):
    """A size in bytes. Equal sizes print alike however they were typed, so case ids are stable."""

    def __repr__(self) -> str:
        exact = [(self // f, unit) for unit, f in (_BINARY | _DECIMAL).items() if self % f == 0]
        number, unit = min(exact) if self else (0, "B")
        return f"{number}{unit}"

    __str__ = __repr__


class Duration(float):
    """A duration in seconds."""

    def __repr__(self) -> str:
        return f"{self * 1000:.12g}ms" if 0 < self < 1 else f"{float(self):.12g}s"

    __str__ = __repr__


class Percent(float):
    """A percentage, stored as a fraction of one."""

    def __repr__(self) -> str:
        return f"{self * 100:.12g}%"

    __str__ = __repr__


def parse_quantity(text: str) -> Size | Duration | Percent | None:
    """Read `64KiB`, `500ms` or `90%`. Anything else, `4M` included, gives None."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        return None
    number, unit = Fraction(match[1]), match[2]
    if unit == "%":
        return Percent(number / 100)
    if unit.lower() in _SIZE_UNITS:
        size = number * _SIZE_UNITS[unit.lower()]
        return Size(size) if size.denominator == 1 else None
    # A capital M could be minutes or megabytes.
    if unit != "M" and unit.lower() in _TIME_UNITS:
        return Duration(number * _TIME_UNITS[unit.lower()])
    return None


def ambiguous_size(text: str) -> str | None:
    """An error message for an ambiguous size such as `4M`, or None for any other text."""
    match = _HALF_WRITTEN_SIZE.fullmatch(text)
    if not match:
        return None
    stem = match[1] + match[2].upper()
    return f"{text} is ambiguous: {stem}B or {stem}iB?"


def format_bytes(size: int) -> str:
    """A rounded size for people to read, such as `125.5 GiB`."""
    for unit, factor in _BINARY.items():
        if size >= factor:
            return f"{size / factor:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"


def format_amount(value: float, unit: str = "", apart_from: Iterable[float | None] = ()) -> str:
    """Format with six significant digits, or more if needed to differ from `apart_from`."""
    return f"{spell_apart(value, apart_from, _in_digits, 6)} {unit}".rstrip()


def _in_digits(number: float, digits: int) -> str:
    """A count of bytes reads better whole than with an exponent."""
    text = f"{number:,.{digits}g}"
    return f"{number:,.0f}" if "e+" in text and abs(number) < 1e15 else text


def spell_apart(
    value: float, others: Iterable[float | None], spell: Callable[[float, int], str], digits: int
) -> str:
    """Format a value with `digits` digits, or more if it would look equal to one of `others`."""

    def as_read(number: float) -> float:
        return float(spell(number, digits).replace(",", ""))

    unequal = [other for other in others if other is not None and other != value]
    while digits < _DIGITS_OF_A_FLOAT and any(as_read(each) == as_read(value) for each in unequal):
        digits += 1
    return spell(value, digits)
