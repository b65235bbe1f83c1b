"""Values with expressions inside them, such as `[mapped, $extra]`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from planrunner.core.expressions.expression import Expression, Scope
from planrunner.core.expressions.meter import Meter

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Literal:
    value: Any

    def evaluate(self, scope: Scope) -> Any:
        return self.value


@dataclass(frozen=True, slots=True)
class ListTemplate:
    items: list["Template"]

    def evaluate(self, scope: Scope) -> list[Any]:
        return _bounded([item.evaluate(scope) for item in self.items])


@dataclass(frozen=True, slots=True)
class MappingTemplate:
    items: dict[Any, "Template"]

    def evaluate(self, scope: Scope) -> dict[Any, Any]:
        return _bounded({key: item.evaluate(scope) for key, item in self.items.items()})


Template = Literal | Expression | ListTemplate | MappingTemplate


def _bounded(value: Value) -> Value:
    """A chain such as `b: [$a, $a]`, `c: [$b, $b]` doubles with every link."""
    Meter().weigh(value)
    return value


def names_in(template: Template) -> Iterator[str]:
    if isinstance(template, Expression):
        yield from template.names
    elif not isinstance(template, Literal):
        items = template.items
        for item in items.values() if isinstance(items, dict) else items:
            yield from names_in(item)
