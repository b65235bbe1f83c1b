"""Figures and lists, spelled alike in every report."""

from __future__ import annotations

import re
from collections.abc import Sequence

from planrunner.core.units import parse_quantity

_INTEGER = re.compile(r"-?[0-9]{1,30}")
_CODE = re.compile(r"`([^`]+)`")


def figure(value: float, unit: str = "") -> str:
    """Three significant digits, or a whole number. The page's `figure` in dom.js must agree."""
    if value and not 1e-3 <= abs(value) < 1e15:
        text = f"{value:.2e}".replace("e-0", "e-")
    elif abs(value) >= 99.95 or value % 1 == 0:
        text = f"{value:,.0f}"
    else:
        text = f"{value:#.3g}"
    return f"{text} {unit}".rstrip()


def change(fraction: float) -> str:
    return f"{fraction:+.1%}" if abs(fraction) != float("inf") else "from zero"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(iso_utc: str) -> str:
    return iso_utc and f"{iso_utc[:16].replace('T', ' ')} UTC"


def listing(words: Sequence[str], most: int = 6, joiner: str = "and") -> str:
    """`a, b and c`, or `a, b and 40 more`."""
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def split_at_code(text: str) -> list[str]:
    """Prose, and what stood between backticks, by turns."""
    return _CODE.split(text)


def magnitude(label: str) -> float | None:
    """The number that a label such as `7` or `4MiB` stands for."""
    return int(label) if _INTEGER.fullmatch(label) else parse_quantity(label)


def label_order(label: str) -> tuple[bool, float, str]:
    number = magnitude(label)
    return (number is None, number or 0, label)
