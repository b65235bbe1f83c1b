"""The types that a param may declare, and the values that each admits."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.text import unknown
from planrunner.core.units import Duration, Percent, Size, parse_quantity
from planrunner.core.values import as_text, describe, in_order, show
from planrunner.engine import arguments

_LARGEST = (1 << 63) - 1


def _quantity(check: Callable[[object], object]) -> Callable[[object], Any]:
    """Make a parser that keeps the unit, which case ids show. JSON has to give it as text."""

    def parse(value: object) -> Any:
        check(value)
        return parse_quantity(value) if isinstance(value, str) else value

    return parse


def parse_version(value: object) -> list[int]:
    parts = value if isinstance(value, list | tuple) else [value]
    text = ".".join(as_text(part) if isinstance(part, str | int | float) else "" for part in parts)
    if not re.fullmatch(r"[0-9]{1,19}(\.[0-9]{1,19})*", text):
        raise PlanMistake(f"expected a version such as 6.3.3 or [6, 3], not {describe(value)}")
    return list(map(int, text.split(".")))


def _number(value: object) -> int | float:
    """Parse a number with no unit. 20GB for a limit in GB/s would mean 20,000,000,000."""
    if isinstance(value, Size | Duration | Percent):
        raise PlanMistake(f"expected a number without a unit, not {as_text(value)}")
    return arguments.parse_finite(value)


def _whole(low: int) -> Callable[[object], int]:
    parse = arguments.whole_number(low, _LARGEST)
    return lambda value: parse(_number(value) if isinstance(value, int | float) else value)


PARSERS: dict[str, Callable[[object], Any]] = {
    "boolean": arguments.parse_boolean,
    "count": _whole(0),
    "integer": _whole(-_LARGEST),
    "number": _number,
    "size": _quantity(arguments.parse_size),
    "duration": _quantity(arguments.parse_duration),
    "share": _quantity(arguments.parse_fraction),
    "text": as_text,
    "version": parse_version,
}
ORDERED = ("count", "integer", "number", "size", "duration", "share")
"""The types that take `min` and `max`."""


@dataclass(frozen=True, slots=True)
class ParamType:
    name: str
    is_list: bool = False
    nullable: bool = False
    choices: tuple[Any, ...] = ()
    min: float | None = None
    max: float | None = None

    def __str__(self) -> str:
        notes = [f"list of {self.name}" if self.is_list else self.name]
        if self.choices:
            notes.append(f"from {show(self.choices)}")
        if self.min is not None:
            notes.append(f"at least {self.min}")
        if self.max is not None:
            notes.append(f"at most {self.max}")
        return ", ".join([*notes, "or null"] if self.nullable else notes)

    def parse(self, value: object) -> Any:
        """Parse a value or raise `PlanMistake`. For a list type, one value is a list of one."""
        if value is None and self.nullable:
            return None
        if not self.is_list:
            return self._item(value)
        items = in_order(value) if isinstance(value, set) else value
        return [self._item(item) for item in (items if isinstance(items, list) else [items])]

    def _item(self, value: object) -> Any:
        item = PARSERS[self.name](value)
        if self.choices and item not in self.choices:
            if isinstance(item, str):
                raise PlanMistake(unknown("choice", item, self.choices))
            raise PlanMistake(f"expected one of {show(self.choices)}, not {show(item)}")
        if self.min is not None and item < self.min:
            raise PlanMistake(f"expected at least {self.min}, not {show(item)}")
        if self.max is not None and item > self.max:
            raise PlanMistake(f"expected at most {self.max}, not {show(item)}")
        return item
