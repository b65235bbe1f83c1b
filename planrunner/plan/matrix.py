"""A test's matrix, and its rows on one machine."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, PlanMistake, Position
from planrunner.core.values import TypedFloat, in_order, show
from planrunner.expressions import Expression, Scope
from planrunner.expressions.templates import Template, names_in
from planrunner.plan.ids import label


@contextmanager
def located(position: Position) -> Iterator[None]:
    """Turn a `PlanMistake` into `InvalidInput` here. Nothing has run, so the command stops."""
    try:
        yield
    except PlanMistake as mistake:
        raise InvalidInput.at(position, str(mistake)) from None


class Axis(NamedTuple):
    name: str
    values: Template
    depends_on: tuple[str, ...]
    position: Position
    ask: Callable[[Scope], list[str]] | None = None
    """Gives the values of a suite's axis, once the test is on a machine."""


class Inclusion(NamedTuple):
    values: dict[str, Template]
    position: Position


@dataclass(frozen=True, slots=True, eq=False)
class Exclusion:
    rule: Expression | dict[str, Template]
    axes: frozenset[str]
    position: Position

    @property
    def names(self) -> set[str]:
        """The names that its expressions read."""
        rules = self.rule.values() if isinstance(self.rule, dict) else [self.rule]
        return {name for rule in rules for name in names_in(rule)}

    def matches(self, scope: Scope, row: dict[str, Any]) -> bool:
        if not self.axes <= row.keys():
            return False
        scope = Scope(scope | row)
        if isinstance(self.rule, Expression):
            return self.rule.holds(scope)
        return all(is_match(row[axis], v.evaluate(scope)) for axis, v in self.rule.items())


def is_match(value: object, pattern: object) -> bool:
    """Whether a value matches a pattern. Against a single value, a list means any of its items."""
    if isinstance(pattern, list) and not isinstance(value, list):
        return any(is_match(value, each) for each in pattern)
    for text, number in ((value, pattern), (pattern, value)):
        if isinstance(text, str) and isinstance(number, TypedFloat):
            return text == number.typed  # 6.10 is the text '6.10', and not '6.1'.
    is_equal = value == pattern and isinstance(value, bool) == isinstance(pattern, bool)
    return is_equal or label(value) == label(pattern)


@dataclass(frozen=True, slots=True)
class Matrix:
    position: Position
    axes: list[Axis] = field(default_factory=list)
    inclusions: list[Inclusion] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    pairwise: bool = False

    @property
    def names(self) -> list[str]:
        extra = (name for inclusion in self.inclusions for name in inclusion.values)
        return list(dict.fromkeys([*(axis.name for axis in self.axes), *extra]))


class Row(NamedTuple):
    values: dict[str, Any]
    labels: tuple[str, ...]
    """`axis=label`, for each of the values."""
    empty_axis: Axis | None = None
    """If set, this axis has no values here, and the row is a placeholder that is skipped."""


class Product:
    """Every combination of some axes. Rows are made on demand, so a million cost no memory."""

    def __init__(self, axes: list[Axis], scope: Scope) -> None:
        self._axes = axes
        self._scope = scope
        self._latest: dict[str, tuple[list[str], dict[str, Any]]] = {}

    def _values(self, axis: Axis, row: dict[str, Any]) -> list[Any]:
        try:  # `located` would double the time that a large matrix takes to count.
            values = (axis.ask or axis.values.evaluate)(Scope(self._scope, **row))
        except PlanMistake as mistake:
            raise InvalidInput.at(axis.position, str(mistake)) from None
        if isinstance(values, set):
            return in_order(values)
        return values if isinstance(values, list) else [values]

    def size(self, limit: int = limits.CASES) -> int:
        """An upper bound on the number of rows. It stops counting once past `limit`."""
        size = 1
        for depth in range(1, len(self._axes) + 1):
            if (size := self._count(self._axes[:depth], {}, limit)) > limit:
                break
        return size

    def _count(self, axes: list[Axis], row: dict[str, Any], limit: int) -> int:
        if not axes:
            return 1
        axis, *later = axes
        values = self._values(axis, row)
        if not later:
            return len(values) or 1
        if values and not any(axis.name in each.depends_on for each in later):
            factor = len(values)
            del values
            return factor * self._count(later, row, limit)
        total = 0
        for value in values:
            total += self._count(later, row | {axis.name: value}, limit)
            if total > limit:
                break
        return total or 1

    def rows(self) -> Iterator[Row]:
        return self._rows(0, {}, {}, set())

    def _rows(
        self, depth: int, row: dict[str, Any], labels: dict[str, str], seen_empty: set[Any]
    ) -> Iterator[Row]:
        if depth == len(self._axes):
            yield Row(row, tuple(labels.values()))
            return
        axis = self._axes[depth]
        causes = [labels[name] for name in axis.depends_on]
        choices = self._choices(axis, row, causes)
        if not choices and tuple(causes) not in seen_empty:
            seen_empty.add(tuple(causes))
            yield Row({name: row[name] for name in axis.depends_on}, tuple(causes), axis)
        for text, value in choices.items():
            yield from self._rows(
                depth + 1, row | {axis.name: value}, labels | {axis.name: text}, seen_empty
            )

    def _choices(self, axis: Axis, row: dict[str, Any], causes: list[str]) -> dict[str, Any]:
        """An axis's values by label. A repeat, as in `[first, last]` of one node, counts once."""
        if axis.name in self._latest and self._latest[axis.name][0] == causes:
            return self._latest[axis.name][1]
        choices: dict[str, Any] = {}
        for value in self._values(axis, row):
            text = f"{axis.name}={label(value)}"
            check_same(choices.setdefault(text, value), value, text, axis.position)
        self._latest[axis.name] = (causes, choices)
        return choices


def check_same(first: object, second: object, labelled: str, position: Position) -> None:
    """Refuse two different values with one label, since only one of them would run."""
    if first is not second and (first != second or _typed(first) != _typed(second)):
        raise InvalidInput.at(
            position,
            f"{_typed(first)} and {_typed(second)} would both be {labelled} in a case's id; "
            "put them in quotes if they are text, or keep one",
        )


def _typed(value: object) -> str:
    """A value as it was typed, so that the versions 6.1 and 6.10 stay distinct."""
    if isinstance(value, list):
        return f"[{', '.join(map(_typed, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{k}: {_typed(item)}" for k, item in value.items())) + "}"
    return value.typed if isinstance(value, TypedFloat) else show(value)
