"""Formulas: expressions that give each element of a buffer its value from its index, `i`."""

import ast

from planrunner.core.errors import PlanMistake
from planrunner.core.text import shorten
from planrunner.expressions.expression import Expression

INDEX = "i"


def as_expression(node: ast.expr) -> Expression:
    return Expression(ast.unparse(node), node)


def uses_index(node: ast.expr) -> bool:
    parts = list(ast.walk(node))
    if any(isinstance(part, ast.comprehension) for part in parts):  # It may have an `i` of its own.
        return INDEX in as_expression(node).names
    return any(isinstance(part, ast.Name) and part.id == INDEX for part in parts)


def check_formula(node: ast.expr) -> None:
    """Refuse a formula if `vectorised` cannot evaluate a part that uses the index."""
    if uses_index(node):
        for operand in _operands(node):
            check_formula(operand)


def _operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Name() | ast.UnaryOp() | ast.BinOp() | ast.BoolOp() | ast.IfExp():
            return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        case ast.Compare(left, [ast.In() | ast.NotIn()], [among]):
            if not uses_index(among):
                return [left]
        case ast.Compare(left, operators, others):
            if not any(isinstance(each, ast.In | ast.NotIn) for each in operators):
                return [left, *others]
        case ast.Call(ast.Name("abs" | "int" | "float" | "round"), [argument], []):
            return [argument]
        case ast.Call(ast.Name("min" | "max"), [_, _, *_] as arguments, []):
            return arguments
        case ast.Subscript(table, index) if not isinstance(index, ast.Slice):
            if not uses_index(table):
                return [index]
    raise PlanMistake(
        f"`{shorten(ast.unparse(node), 60)}` cannot be worked out for a whole buffer; use {INDEX} "
        "with operators, if and else, abs, int, float, round, min and max, or as a list's index"
    )
