"""Why a condition is false: the values of its operands."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from planrunner.core.errors import PlanMistake
from planrunner.core.expressions.expression import Expression, Scope
from planrunner.core.text import shorten
from planrunner.core.values import show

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
                expected = _WANTS[type(op)] + show(_value(right, scope))
                return Explanation(text, expected, show(_value(left, scope)))
    except PlanMistake:
        pass  # An operand that short-circuiting skipped need not have a value.
    return Explanation(text, None, None)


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
            for operand in (left, *others):
                yield from _named_value(operand, scope)
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(test, loops) | ast.ListComp(test, loops)]):
            yield from _first_exception(test, loops, scope)
        case ast.Call(ast.Name(), arguments):
            for argument in arguments:
                yield from _named_value(argument, scope)
        case _:
            yield from _named_value(node, scope)


def _named_value(node: ast.expr, scope: Scope) -> Iterator[str]:
    part = _part(node)
    if part.names:
        yield f"{shorten(part.source, 80)} is {show(part.evaluate(scope))}"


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
