"""Evaluates a formula for many indexes at once, with the same results as one at a time.

Values are arrays of int64 or float64 wherever numpy's answer is certain to be Python's. Elsewhere
they are arrays of Python's own numbers, which are slower and never overflow.

This imports numpy: import it inside the function that needs it.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, reduce
from math import log2
from typing import Any

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.core.numeric import np
from planrunner.core.values import describe
from planrunner.expressions.expression import Expression, Scope
from planrunner.expressions.formulas import INDEX, as_expression, uses_index
from planrunner.expressions.meter import OPERATORS, Meter

Numbers = Any
"""An array of one dimension."""

_INT64_END = 2**63
_UINT64_END = 2**64
_EXACT_AS_FLOAT = 2**53
_NO_ANSWER = (ArithmeticError, LookupError, TypeError, ValueError)
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    **dict.fromkeys((ast.Eq, ast.Is), operator.eq),
    **dict.fromkeys((ast.NotEq, ast.IsNot), operator.ne),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class _NotIntegers(Exception):
    pass


class Formula:
    """Evaluates an expression that `check_formula` has accepted."""

    def __init__(self, expression: Expression, scope: Scope) -> None:
        self._expression = expression
        self._scope = scope
        self._is_constant = cache(lambda node: not uses_index(node))
        self._constants: dict[ast.expr, Any] = {}
        self._tables: dict[ast.expr, Numbers] = {}

    def values(self, start: int, stop: int) -> Numbers:
        """The values for a range of indexes. An error names the first index that has none."""
        try:
            with np.errstate(all="ignore"):
                return self._evaluate(self._expression.tree, np.arange(start, stop, dtype="int64"))
        except _NO_ANSWER as error:
            if stop - start == 1:
                raise PlanMistake(f"for {INDEX} = {start:,}, {self._why(start) or error}") from None
        middle = (start + stop) // 2
        return _joined([self.values(start, middle), self.values(middle, stop)])

    def _why(self, index: int) -> PlanMistake | None:
        try:
            self._expression.evaluate(Scope({**self._scope, INDEX: index}))
        except PlanMistake as mistake:
            return mistake
        return None

    def _constant(self, node: ast.expr) -> Any:
        if node not in self._constants:
            self._constants[node] = as_expression(node).evaluate(self._scope)
        return self._constants[node]

    def _table(self, node: ast.expr, is_indexed: bool) -> Numbers:
        if node not in self._tables:
            items = self._constant(node)
            if not isinstance(items, list if is_indexed else list | set):
                raise PlanMistake(f"expected a list of numbers, not {describe(items)}")
            self._tables[node] = _numbers(items)
        return self._tables[node]

    def _evaluate(self, node: ast.expr, index: Numbers) -> Numbers:  # noqa: C901 (a case for each)
        if not len(index):
            return index
        if self._is_constant(node):
            return _numbers([self._constant(node)]).repeat(len(index))
        match node:
            case ast.UnaryOp(op, operand):
                return _unary(op, self._evaluate(operand, index))
            case ast.BinOp(left, op, right):
                if (mask := self._mask(op, right)) is not None:
                    with suppress(_NotIntegers):
                        return _from_unsigned(self._low_bits(left, index) & np.uint64(mask))
                name = type(op).__name__
                return _operate(name, self._evaluate(left, index), self._evaluate(right, index))
            case ast.IfExp(test, body, otherwise):
                holds = _truth(self._evaluate(test, index))
                chosen = self._evaluate(body, index[holds])
                return _merge(holds, chosen, self._evaluate(otherwise, index[~holds]))
            case ast.BoolOp(op, [first, *rest]):
                values = self._evaluate(first, index)
                for operand in rest:
                    goes_on = _truth(values) == isinstance(op, ast.And)
                    later = self._evaluate(operand, index[goes_on])
                    values = _merge(goes_on, later, values[~goes_on])
                return values
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [among]):
                values, table = _comparable(self._evaluate(left, index), self._table(among, False))
                return np.isin(values, table, invert=isinstance(op, ast.NotIn)).astype("int64")
            case ast.Compare():
                return self._compare(node, index)
            case ast.Call(ast.Name(name), arguments):
                return _call(name, [self._evaluate(each, index) for each in arguments])
            case ast.Subscript(table, place):
                return self._table(table, True)[self._evaluate(place, index)]
        return index

    def _mask(self, op: ast.operator, right: ast.expr) -> int | None:
        """The mask of `& mask` or `% 2**k`, which need only the low 64 bits of their left side."""
        if isinstance(op, ast.BitAnd | ast.Mod) and self._is_constant(right):
            number = self._constant(right)
            if isinstance(number, int) and isinstance(op, ast.BitAnd):
                return +number if 0 <= number < _UINT64_END else None
            if isinstance(number, int) and 0 < number <= _UINT64_END and number.bit_count() == 1:
                return number - 1
        return None

    def _low_bits(self, node: ast.expr, index: Numbers) -> Numbers:
        """The value modulo 2**64."""
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.BitXor() as op, right):
                if not self._is_constant(node):
                    operate = OPERATORS[type(op).__name__]
                    return operate(self._low_bits(left, index), self._low_bits(right, index))
        values = self._evaluate(node, index[:1] if self._is_constant(node) else index)
        if not _is_integer(values):
            if set(map(type, values.tolist())) != {int}:
                raise _NotIntegers
            values = values % _UINT64_END
        return np.broadcast_to(values.astype("uint64"), index.shape)

    def _compare(self, node: ast.Compare, index: Numbers) -> Numbers:
        """Evaluate a comparison chain. In `a < b < c`, c is evaluated only where a < b."""
        places, left = np.arange(len(index)), self._evaluate(node.left, index)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            right = self._evaluate(comparator, index[places])
            if not isinstance(op, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
                _refuse_nan(left, right)
            holds = _COMPARISONS[type(op)](*_comparable(left, right))
            places, left = places[holds], right[holds]
        result = np.zeros(len(index), "int64")
        result[places] = 1
        return result


def _numbers(values: Iterable[Any]) -> Numbers:
    """An array of the fastest type that holds the values exactly. Booleans become 1 and 0."""
    items = list(values)
    if not (types := set(map(type, items))) <= {int, float}:
        for item in items:
            if not isinstance(item, int | float):
                raise PlanMistake(f"expected a number, not {describe(item)}")
        items = [+item for item in items]
        types = set(map(type, items))
    if len(types) < 2:
        with suppress(OverflowError):
            return np.array(items, "float64" if float in types else "int64")
    return np.array(items, object)


def _from_unsigned(values: Numbers) -> Numbers:
    return values.astype("int64" if int(values.max()) < _INT64_END else object)


def _is_integer(values: Numbers) -> bool:
    return bool(values.dtype.kind == "i")


def _is_real(values: Numbers) -> bool:
    return bool(values.dtype.kind == "f")


def _magnitude(values: Numbers) -> Any:
    extremes = values[[values.argmin(), values.argmax()]].tolist() if len(values) else [0]
    return max(map(abs, extremes))


def _refuse_nan(*operands: Numbers) -> None:
    if any((values != values).any() for values in operands):
        raise PlanMistake("NaN has no order and no truth")


def _truth(values: Numbers) -> Numbers:
    _refuse_nan(values)
    return values != 0


def _joined(parts: list[Numbers]) -> Numbers:
    """Concatenate arrays without letting numpy turn integers into floats."""
    types = {part.dtype for part in parts if len(part)}
    c_type = types.pop() if len(types) == 1 else object
    return np.concatenate([part.astype(c_type) for part in parts])


def _merge(mask: Numbers, inside: Numbers, outside: Numbers) -> Numbers:
    both = _joined([inside, outside])
    merged = np.empty_like(both)
    merged[mask], merged[~mask] = both[: len(inside)], both[len(inside) :]
    return merged


def _comparable(left: Numbers, right: Numbers) -> tuple[Numbers, Numbers]:
    """Convert two arrays so that numpy does not round integers to compare them with floats."""
    integers = (each for each in (left, right) if _is_integer(each))
    if left.dtype != right.dtype and any(_magnitude(each) > _EXACT_AS_FLOAT for each in integers):
        return left.astype(object), right.astype(object)
    return left, right


def _unary(op: ast.unaryop, values: Numbers) -> Numbers:
    match op:
        case ast.Not():
            return (~_truth(values)).astype("int64")
        case ast.USub():
            return _operate("Mult", values, np.full(len(values), -1, "int64"))
    return ~values if isinstance(op, ast.Invert) else values


def _operate(name: str, left: Numbers, right: Numbers) -> Numbers:
    if _numpy_is_exact(name, left, right):
        return OPERATORS[name](left, right)
    if name in ("Pow", "LShift") and not (_is_real(left) or _is_real(right)):
        bits = _magnitude(right) * (log2(_magnitude(left) + 2) if name == "Pow" else 1)
        if bits > limits.INTEGER_BITS:  # The meter refuses what would take too long.
            pairs = zip(left.tolist(), right.tolist(), strict=True)
            return _numbers(Meter().operate(name, *pair) for pair in pairs)
    return _numbers(map(OPERATORS[name], left.tolist(), right.tolist()))


def _numpy_is_exact(name: str, left: Numbers, right: Numbers) -> bool:
    if "O" in (left.dtype.kind, right.dtype.kind):
        return False
    if name in ("Div", "FloorDiv", "Mod") and not right.all():
        return False
    if _is_real(left) or _is_real(right):
        return name in ("Add", "Sub", "Mult", "Div", "FloorDiv", "Mod")
    a, b = _magnitude(left), _magnitude(right)
    if name in ("Pow", "LShift", "RShift") and (right.min() < 0 or b > 63):
        return False
    if name == "Div":
        return bool(max(a, b) <= _EXACT_AS_FLOAT)
    if name in ("Add", "Sub", "Mult", "Pow", "LShift"):
        return bool(OPERATORS["Add" if name == "Sub" else name](a, b) < _INT64_END)
    return bool(a < _INT64_END)


def _call(name: str, arguments: list[Numbers]) -> Numbers:
    if name in ("min", "max"):
        _refuse_nan(*arguments)
        beats = operator.lt if name == "min" else operator.gt

        def better(best: Numbers, other: Numbers) -> Numbers:
            wins = beats(*_comparable(other, best))
            return _merge(wins, other[wins], best[~wins])

        return reduce(better, arguments)
    (values,) = arguments
    if name == "float":
        return values.astype("float64")
    if values.dtype.kind == "O" or not _magnitude(values) < _INT64_END:
        exact: dict[str, Callable[[Any], Any]] = {"abs": abs, "int": int, "round": round}
        return _numbers(map(exact[name], values.tolist()))
    if name == "abs":
        return abs(values)
    return (np.rint(values) if name == "round" and _is_real(values) else values).astype("int64")
