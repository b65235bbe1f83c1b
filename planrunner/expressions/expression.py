"""An expression, parsed once and evaluated many times."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import Any, NoReturn

from planrunner.core.errors import PlanMistake
from planrunner.core.text import shorten
from planrunner.core.values import describe
from planrunner.expressions import syntax
from planrunner.expressions.comparisons import NotANumber
from planrunner.expressions.compiler import compile_tree
from planrunner.expressions.meter import Meter


class Scope(dict[str, Any]):
    """The names that an expression sees. A child scope is a copy."""

    __slots__ = ()

    def __missing__(self, name: str) -> NoReturn:
        raise PlanMistake(f"{name} has no value here: the step or row that sets it was left out")


class Expression:
    __slots__ = ("_function", "bare_name", "names", "source", "tree")

    def __init__(self, source: str, tree: ast.expr) -> None:
        self.source = source
        self.tree = tree
        self._function, self.names = compile_tree(tree)
        self.bare_name = tree.id if isinstance(tree, ast.Name) and self.names else None

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(source: str) -> Expression:
        """Parse an expression, given without its leading `$`."""
        return Expression(source, syntax.parse(source))

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.source, self.tree)

    def evaluate(self, scope: Scope) -> Any:
        if self.bare_name:
            return scope[self.bare_name]
        meter = Meter()
        try:
            return meter.weigh(self._function(scope, meter))
        except (ArithmeticError, LookupError, NameError, TypeError, ValueError) as error:
            reason = str(error).replace("'NoneType'", "null")
            kind = NotANumber if isinstance(error, NotANumber) else PlanMistake
            raise kind(f"cannot work out `{shorten(self.source, 80)}`: {reason}") from None

    def holds(self, scope: Scope) -> bool:
        """Evaluate a condition. Truthiness is refused: `assert: pages` would pass by accident."""
        value = self.evaluate(scope)
        if not isinstance(value, bool):
            raise PlanMistake(
                f"the condition `{shorten(self.source, 80)}` gives {describe(value)}, "
                "not true or false; compare it with something"
            )
        return value
