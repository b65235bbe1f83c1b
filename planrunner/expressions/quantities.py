"""Shows the sides of a comparison in one unit, and never so rounded that they look equal."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from planrunner.core.units import Duration, Percent, Size, parse_quantity
from planrunner.core.values import leaves, show
from planrunner.expressions.syntax import CONSTANTS

Quantity = Size | Duration | Percent

_BINARY_UNITS = ("TiB", "GiB", "MiB", "KiB", "B")
_DECIMAL_UNITS = ("TB", "GB", "MB", "KB", "B")
_TIME_UNITS = ("s", "ms", "us", "ns")
_SMALLEST_FIGURE = 0.1
_LARGEST_AMOUNT = 1e30
_LONGEST_LIST = 20


def quantity_in(node: ast.expr, value_of: Callable[[ast.expr], object]) -> Quantity | None:
    """A quantity of the kind that an operand gives. Arithmetic leaves only a bare number."""
    parts: Sequence[ast.expr] = ()
    match node:
        case ast.Name(name) if name in _BINARY_UNITS and name in CONSTANTS:
            return Size()
        case ast.Name(name) if (written := parse_quantity(name)) is not None:
            return written
        case ast.Attribute(attr=name) if name.endswith("_bytes") or name == "page_size":
            return Size()
        case ast.Name() | ast.Attribute() | ast.Subscript():
            return next((v for v in leaves(value_of(node)) if isinstance(v, Quantity)), None)
        case ast.BinOp(left, ast.Mult(), right):
            factors = (quantity_in(left, value_of), quantity_in(right, value_of))
            units = [factor for factor in factors if isinstance(factor, Size | Duration)]
            return units[0] if len(units) == 1 else None
        case ast.BinOp(left, ast.Div() | ast.FloorDiv(), ast.Constant()) | ast.UnaryOp(_, left):
            parts = [left]
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            parts = [left, right]
        case ast.Call(ast.Name("min" | "max" | "abs" | "sum"), items) | ast.List(items):
            parts = items
    return next((q for part in parts if (q := quantity_in(part, value_of)) is not None), None)


def show_alike(values: Sequence[Any], like: Quantity | None) -> list[str]:
    """Show numbers, or short lists of them, in one unit. Other values are shown unchanged."""
    rows = [value if isinstance(value, list) else [value] for value in values]
    numbers = [number for row in rows for number in row[: _LONGEST_LIST + 1]]
    if like is None or len(numbers) > _LONGEST_LIST or not all(map(_is_amount, numbers)):
        return [show(value) for value in values]
    texts = _spell(numbers, like)
    return [
        f"[{', '.join(texts[n] for n in value)}]" if isinstance(value, list) else texts[value]
        for value in values
    ]


def _is_amount(value: object) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return abs(value) < _LARGEST_AMOUNT


def _spell(numbers: list[Any], like: Quantity) -> dict[Any, str]:
    """Format numbers with two decimals, in the largest unit that tells them all apart."""
    sizes = [abs(number) for number in numbers if number] or [1]
    for unit in _units(like):
        factor = parse_quantity(f"1{unit}") or 1
        if max(sizes) >= factor and min(sizes) >= factor * _SMALLEST_FIGURE:
            texts = {n: f"{n / factor:,.2f}".rstrip("0").rstrip(".") + unit for n in numbers}
            if len(set(texts.values())) == len(texts):
                return texts
    base = {Size: "B", Duration: "s"}.get(type(like), "")
    return {number: f"{+number:,}{base}" for number in numbers}


def _units(like: Quantity) -> Sequence[str]:
    if isinstance(like, Size):
        return _DECIMAL_UNITS if str(like).endswith(_DECIMAL_UNITS[:-1]) else _BINARY_UNITS
    return _TIME_UNITS if isinstance(like, Duration) else ("%",)
