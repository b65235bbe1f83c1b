"""Mistakes in an expression that show without running it."""

import ast
from collections.abc import Mapping
from typing import get_type_hints

from planrunner.core.errors import PlanMistake
from planrunner.core.text import shorten
from planrunner.expressions.attributes import attributes_of, methods_of, missing_member
from planrunner.expressions.expression import Expression
from planrunner.expressions.functions import compile_regex
from planrunner.hip.flags import has_flag

Kinds = Mapping[str, type | None]
"""The class of each name's value, where that is known."""


def check_members(expression: Expression, kinds: Kinds) -> None:
    """Raise `PlanMistake` for an attribute, flag or regular expression that can never work."""
    nodes = list(ast.walk(expression.tree))
    loop_names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    kinds = {name: kinds.get(name) for name in expression.names - loop_names}
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        match node:
            case ast.Attribute(owner, name) if kind := _kind_of(owner, kinds):
                if name not in (methods_of(kind) if node in called else attributes_of(kind)):
                    raise PlanMistake(missing_member(kind, name, ast.unparse(owner)))
            case ast.Call(ast.Name("has_flag"), [_, ast.Constant(flag)]):
                has_flag(0, flag)
            case ast.Call(ast.Name("search"), [ast.Constant(str(regex)), _]):
                compile_regex(regex)


def check_condition(expression: Expression) -> None:
    """Raise `PlanMistake` if it can never give true or false."""
    match expression.tree:
        case ast.Constant(bool()) | ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.BitXor()):
            return
        case ast.Constant(str()):
            remedy = "it is text; remove one pair of quotes"
        case ast.List() | ast.Tuple() | ast.ListComp() | ast.GeneratorExp():
            remedy = "it is a list; put it in all(...) or any(...)"
        case ast.Constant() | ast.BinOp() | ast.Call(ast.Name("len" | "sum" | "search")):
            remedy = "compare it with something"
        case _:
            return
    raise PlanMistake(f"`{shorten(expression.source, 80)}` is never true or false: {remedy}")


def compares(expression: Expression) -> bool:
    return any(isinstance(node, ast.Compare) for node in ast.walk(expression.tree))


def members_of(expression: Expression, name: str) -> set[str]:
    """The attributes and methods that an expression takes from a name."""
    return {
        node.attr
        for node in ast.walk(expression.tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == name
    }


def _kind_of(node: ast.expr, kinds: Kinds) -> type | None:
    kind = None
    match node:
        case ast.Name(name):
            kind = kinds.get(name)
        case ast.Call(ast.Attribute(owner, method)):
            owner_kind = _kind_of(owner, kinds)
            if owner_kind and method in methods_of(owner_kind):
                kind = get_type_hints(getattr(owner_kind, method)).get("return")
    return kind if isinstance(kind, type) and attributes_of(kind) else None
