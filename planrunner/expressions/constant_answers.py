"""Parts of an expression whose answer is plain from how they are written, whatever the data."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from planrunner.core.machine import NODE_KINDS
from planrunner.core.text import shorten, unknown
from planrunner.core.units import parse_quantity
from planrunner.expressions.machine_view import MachineView

_LEAST_BUILD_NUMBER = 100


def mistake_in(node: ast.AST) -> str | None:
    """Why this node, ignoring its children, is surely wrong. Evaluating it is an error."""
    match node:
        case ast.Compare():
            for side, other in _sides(node):
                if _gives_text(side) and _is_number(other):
                    return (
                        "one side of this comparison gives text and the other a number; "
                        "put the text in int(...) or float(...)"
                    )
        case ast.BoolOp(ast.Or(), [*_, ast.Compare(left, [ast.Eq()]), ast.Constant(last) as tail]):
            if last and not isinstance(last, bool):
                return f"`or {_quote(tail)}` is always true; write `{_quote(left)} in [...]`"
    return None


def doubts_about(tree: ast.expr) -> Iterator[str]:
    """Yield every certain mistake in an expression, and every likely one."""
    for node in ast.walk(tree):
        if mistake := mistake_in(node):
            yield mistake
        if not isinstance(node, ast.Compare):
            continue
        match node:
            case ast.Compare(ast.Call(ast.Name("len")), [ast.GtE() | ast.Lt()], [ast.Constant(0)]):
                yield f"`{_quote(node)}` has one answer, since no length is below 0"
        for side, other in _sides(node):
            match side, other:
                case ast.Attribute(ast.Name("machine"), "runtime_version"), ast.List(
                    [_, _, ast.Constant(int(third))]
                ) if 0 < third < _LEAST_BUILD_NUMBER:
                    yield "runtime_version's third number counts builds; use machine.rocm_version"
                case ast.Attribute(ast.Name("machine"), fact), ast.Constant(str(word)):
                    words = MachineView.WORDS.get(fact, (word,))
                    if word not in words:
                        yield f"machine.{fact} is never that: {unknown(fact, word, words)}"
                case ast.Attribute(
                    ast.Call(ast.Attribute(ast.Name("machine"), "node")), "kind"
                ), ast.Constant(str(word)) if word not in NODE_KINDS:
                    yield f"a node's kind is never that: {unknown('kind', word, NODE_KINDS)}"


def _sides(node: ast.Compare) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yield each compared pair, both ways round. `in` compares with each item of a list."""
    for op, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
        others = getattr(right, "elts", []) if isinstance(op, ast.In | ast.NotIn) else [right]
        for other in others:
            yield left, other
            yield other, left


def _gives_text(node: ast.expr) -> bool:
    """Whether a node always gives text, or null for text that is absent."""
    match node:
        case (
            ast.JoinedStr()
            | ast.Call(ast.Name("search" | "str"))
            | ast.Call(ast.Attribute(attr="strip" | "lower" | "upper"))
        ):
            return True
        case (
            ast.Call(ast.Attribute(owner, "get"), [_]) | ast.Attribute(owner) | ast.Subscript(owner)
        ):
            return isinstance(owner, ast.Attribute) and ast.unparse(owner) == "machine.env"
    return False


def _is_number(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value):
            return isinstance(value, int | float)
        case ast.UnaryOp(ast.USub(), operand):
            return _is_number(operand)
        case ast.Name(name):
            return parse_quantity(name) is not None
        case ast.Call(ast.Name("len" | "int" | "float" | "sum")):
            return True
    return False


def _quote(node: ast.expr) -> str:
    return shorten(ast.unparse(node), 60)
