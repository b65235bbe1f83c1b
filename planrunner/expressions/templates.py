"""Values with expressions inside them, such as `[mapped, $extra]`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from planrunner.core import limits
from planrunner.expressions.expression import Expression, Scope
from planrunner.expressions.meter import Meter


@dataclass(frozen=True, slots=True)
class Literal:
    value: Any

    def evaluate(self, scope: Scope) -> Any:
        return self.value


@dataclass(frozen=True, slots=True)
class ListTemplate:
    items: list["Template"]

    def evaluate(self, scope: Scope) -> list[Any]:
        meter = _meter()
        return [meter.weigh(item.evaluate(scope), depth=1) for item in self.items]


@dataclass(frozen=True, slots=True)
class MappingTemplate:
    items: dict[Any, "Template"]

    def evaluate(self, scope: Scope) -> dict[Any, Any]:
        meter = _meter()
        return {key: meter.weigh(item.evaluate(scope), depth=1) for key, item in self.items.items()}


Template = Literal | Expression | ListTemplate | MappingTemplate


def _meter() -> Meter:
    """A meter for a value's size: a chain such as `b: [$a, $a]`, `c: [$b, $b]` keeps doubling."""
    return Meter(limits.HELD_ITEMS)


def split_mapping(template: Template) -> dict[Any, Template] | None:
    """A template for each value of a mapping, or None if it was not written as one."""
    if isinstance(template, Literal) and isinstance(template.value, dict):
        return {key: Literal(value) for key, value in template.value.items()}
    return template.items if isinstance(template, MappingTemplate) else None


def names_in(template: Template) -> Iterator[str]:
    if isinstance(template, Expression):
        yield from template.names
    elif not isinstance(template, Literal):
        items = template.items
        for item in items.values() if isinstance(items, dict) else items:
            yield from names_in(item)
