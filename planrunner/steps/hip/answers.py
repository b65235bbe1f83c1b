"""Decodes the results of calls that query several attributes at once."""

from collections.abc import Sequence
from typing import Any

from planrunner.hip import kinds


def by_attribute(
    choice: kinds.Choice, attributes: Sequence[Any] | None, results: Sequence[list[int]] | None
) -> dict[Any, Any]:
    """Map each attribute to its result, decoded as the single-attribute call would return it."""
    return {
        attribute: _read(choice.chosen({choice.by: attribute}), numbers)
        for attribute, numbers in zip(attributes or (), results or (), strict=False)
    }


def _read(kind: kinds.Kind, numbers: list[int]) -> Any:
    match kind:
        case kinds.Truth():
            return bool(numbers[0])
        case kinds.Integer():
            return kind.c_type(numbers[0]).value or 0
        case kinds.Enum():
            return next((name for name, n in kind.values.items() if n == numbers[0]), numbers[0])
    return numbers
