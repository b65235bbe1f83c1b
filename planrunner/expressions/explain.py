"""Why a condition is false: the values of its operands."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from planrunner.core.errors import PlanMistake
from planrunner.core.text import shorten
from planrunner.core.values import leaves, show
from planrunner.expressions.comparisons import NotANumber
from planrunner.expressions.expression import Expression, Scope
from planrunner.expressions.quantities import quantity_in, show_alike

_WANTS = {
    ast.Eq: "",
    ast.NotEq: "anything but ",
    ast.Lt: "less than ",
    ast.LtE: "at most ",
    ast.Gt: "more than ",
    ast.GtE: "at least ",
    ast.In: "one of ",
    ast.NotIn: "none of ",
}


class Explanation(NamedTuple):
    text: str
    expected: str | None
    actual: str | None


def explain(condition: Expression, scope: Scope) -> Explanation:
    text = f"`{' '.join(condition.source.split())}` is false"
    try:
        if operands := dict.fromkeys(_operands(condition.tree, scope)):
            text += ": " + ", ".join(operands)
        match condition.tree:
            case ast.Compare(left, [op], [right]) if type(op) in _WANTS:
                actual, bound = _shown_alike([left, right], scope)
                if actual == bound:
                    text += _hidden_difference(_value(left, scope), _value(right, scope))
                return Explanation(text, _WANTS[type(op)] + bound, actual)
    except PlanMistake:
        pass  # An operand that short-circuiting skipped need not have a value.
    return Explanation(text, None, None)


def explain_nan(condition: Expression, scope: Scope, error: NotANumber) -> Explanation:
    """Explain a condition that met NaN, by showing the names that hold it."""
    names = sorted(condition.names & scope.keys())
    culprits = [name for name in names if any(v != v for v in leaves(scope[name]))]
    where = ", ".join(f"{name} is {show(scope[name])}" for name in culprits)
    return Explanation(f"{error} ({where})" if where else str(error), "a number", "nan")


def _shown_alike(operands: list[ast.expr], scope: Scope) -> list[str]:
    # The bound, which is usually last, sets the unit.
    kinds = (quantity_in(node, lambda part: _value(part, scope)) for node in reversed(operands))
    like = next((kind for kind in kinds if kind is not None), None)
    return show_alike([_value(node, scope) for node in operands], like)


def _hidden_difference(left: object, right: object) -> str:
    """Say where two long values differ, since that may be in the part that was cut off."""
    if isinstance(left, dict) and isinstance(right, dict):
        left, right = ([list(pair) for pair in side.items()] for side in (left, right))
    if not (isinstance(left, list | str) and isinstance(right, list | str)) or left == right:
        return ""
    pairs = enumerate(zip(left, right, strict=False))
    at = next((place for place, (a, b) in pairs if a != b), min(len(left), len(right)))
    return f"; from index {at:,} they are {show(left[at:], 60)} and {show(right[at:], 60)}"


def _part(node: ast.expr) -> Expression:
    return Expression(ast.unparse(node), node)


def _value(node: ast.expr, scope: Scope) -> object:
    return _part(node).evaluate(scope)


def _operands(node: ast.expr, scope: Scope) -> Iterator[str]:
    match node:
        case ast.BoolOp(ast.And(), parts):
            yield from _operands(next((p for p in parts if not _value(p, scope)), parts[0]), scope)
        case ast.BoolOp(_, parts):
            for part in parts:
                yield from _operands(part, scope)
        case ast.UnaryOp(ast.Not(), operand):
            yield from _operands(operand, scope)
        case ast.Compare(left, _, others):
            yield from _named_values([left, *others], scope)
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(test, loops) | ast.ListComp(test, loops)]):
            yield from _first_exception(test, loops, scope)
        case ast.Call(ast.Name(), arguments):
            yield from _named_values(arguments, scope)
        case _:
            yield from _named_values([node], scope)


def _named_values(nodes: list[ast.expr], scope: Scope) -> Iterator[str]:
    for part, text in zip(map(_part, nodes), _shown_alike(nodes, scope), strict=True):
        if part.names:
            yield f"{shorten(part.source, 80)} is {text}"


def _first_exception(test: ast.expr, loops: list[ast.comprehension], scope: Scope) -> Iterator[str]:
    """The first item for which `all(test for ...)` does not hold."""
    names = [n.id for loop in loops for n in ast.walk(loop.target) if isinstance(n, ast.Name)]
    row = ast.List([ast.Name(name, ast.Load()) for name in names], ast.Load())
    rows = _value(ast.ListComp(row, loops), scope)
    assert isinstance(rows, list)
    condition = _part(test)
    for values in rows:
        inner = Scope(scope | dict(zip(names, values, strict=True)))
        if not condition.evaluate(inner):
            yield from (f"{name} is {show(inner[name])}" for name in names)
            yield from _operands(test, inner)
            return
