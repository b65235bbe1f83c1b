"""The plain values of a plan, and how they read as text."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.text import shorten


class TypedInt(int):
    """A number whose spelling, such as `010`, must survive if it is used as text."""

    typed: str


class TypedFloat(float):
    typed: str


class Word(str):
    """A name from a vocabulary. It equals every spelling of itself: `bind`, `Bind`, `MPOL_BIND`."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str(self) == other.lower().removeprefix("mpol_")

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def as_text(value: object) -> str:
    """Convert a scalar to text for a command line or the environment, keeping its spelling."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int | float):
        return str(getattr(value, "typed", value))
    raise PlanMistake(f"expected text, not {describe(value)}; put it in quotes to use it as text")


def in_order(values: set[Any]) -> list[Any]:
    """Sort values of any types. A set's order varies by process, and must not reach a case id."""
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=repr)


def leaves(value: object) -> Iterator[Any]:
    """Yield every scalar in a nested value, leaving out the keys of mappings."""
    if isinstance(value, list | tuple | set | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def show(value: object, width: int = 200) -> str:
    """A value in a message, as a plan would write it."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if type(value) is dict:
        pairs = (f"{show(key)}: {show(item)}" for key, item in list(value.items())[:width])
        return shorten("{" + ", ".join(pairs) + "}", width)
    if isinstance(value, set):
        return "{" + show(in_order(value), width).removeprefix("[").removesuffix("]") + "}"
    if isinstance(value, list | tuple):
        return shorten("[" + ", ".join(map(show, value[:width])) + "]", width)
    return shorten(repr(value), width)


def describe(value: object) -> str:
    """A value with its kind, for a message about the wrong kind."""
    for kind, noun in ((str, "the text"), (list, "the list"), (dict, "the mapping")):
        if isinstance(value, kind):
            return f"{noun} {show(value, 60)}"
    return show(value, 60)


def to_json(value: object) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    if isinstance(value, dict):
        return {key if isinstance(key, str) else show(key): to_json(v) for key, v in value.items()}
    if isinstance(value, list | set):
        return [to_json(item) for item in (in_order(value) if isinstance(value, set) else value)]
    return show(value)
