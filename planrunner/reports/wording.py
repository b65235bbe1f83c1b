"""Figures and lists, spelled alike in every report."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

from planrunner.core.units import parse_quantity, spell_apart

_INTEGER = re.compile(r"-?[0-9]{1,30}")
_CODE = re.compile(r"`([^`]+)`")
_EXPLAINED_CONDITION = re.compile(r": `[^`]+` is false(?=: )")


def figure(value: float, unit: str = "", apart_from: Iterable[float | None] = ()) -> str:
    """Three significant digits, or a whole number. The page's `figure` in dom.js must agree.

    It has more digits where it would read as one of `apart_from`, such as a bound that it missed.
    """
    return f"{spell_apart(value, apart_from, _digits, 3)} {unit}".rstrip()


def _digits(value: float, digits: int) -> str:
    if value and not 1e-3 <= abs(value) < 1e15:
        return f"{value:.{digits - 1}e}".replace("e-0", "e-")
    if abs(value) >= 10 ** (digits - 1) - 0.05 or value % 1 == 0:
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}"


def change(fraction: float, tolerance: float = 0.0) -> str:
    """Format a change as a percentage, with enough digits to differ from the tolerance."""
    if math.isinf(fraction):
        return "from zero"
    limits = (-100 * tolerance, 100 * tolerance)
    return spell_apart(100 * fraction, limits, lambda n, places: f"{n:+.{places}f}", 1) + "%"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(iso_utc: str) -> str:
    return iso_utc and f"{iso_utc[:16].replace('T', ' ')} UTC"


def listing(words: Sequence[str], most: int = 6, joiner: str = "and") -> str:
    """Join words as `a, b and c`, or `a, b and 40 more`."""
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def gist(message: str) -> str:
    """A message's first line, without an assertion's source if words and values surround it."""
    return _EXPLAINED_CONDITION.sub("", first_line(message), count=1)


def split_at_code(text: str) -> list[str]:
    """Split text into alternating prose and the code that stood between backticks."""
    return _CODE.split(text)


def magnitude(label: str) -> float | None:
    """The number that a label such as `7` or `4MiB` stands for."""
    return int(label) if _INTEGER.fullmatch(label) else parse_quantity(label)


def label_order(label: str) -> tuple[bool, float, str]:
    number = magnitude(label)
    return (number is None, number or 0, label)
