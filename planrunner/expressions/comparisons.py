"""Comparisons. They answer as Python's do, but refuse where that answer would mean nothing."""

import dataclasses
import operator
import re
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.units import parse_quantity
from planrunner.core.values import describe, leaves, show
from planrunner.expressions.versions import Version, not_a_version

_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]+")
_DOTTED = re.compile(r"([0-9]+(?:\.[0-9]+)*)(?:[-+]\S*)?")
"""A dotted version, such as the kernel release 5.15.0-91-generic."""
_LONGEST_NUMBER = 100
_SINGLE_VALUES = (int, float, str, bool)


class NotANumber(PlanMistake):
    """NaN was ordered or tested for truth. The data is bad, so this fails an `assert`."""


def compare(name: str, left: Any, right: Any) -> Any:
    """Compare two values. `name` is the name of the operator's class in `ast`."""
    # A plugin may give a tuple, which would equal no list.
    left, right = (list(side) if isinstance(side, tuple) else side for side in (left, right))
    if name in _ORDERS:
        _check_order(left, right)
        return _ORDERS[name](left, right)
    if name in ("In", "NotIn"):
        found = left in right
        if not found and isinstance(right, list | set | dict):
            check_lookup(left, right)
        return found == (name == "In")
    equal = left == right
    if equal is False and not (type(left) is type(right) and type(left) in _SINGLE_VALUES):
        _check_equality(left, right)
    # Identity means nothing for plain data, but `is null` reads well.
    return equal if name in ("Eq", "Is") else left != right


def check_lookup(wanted: object, among: Collection[Any]) -> None:
    """Refuse a look-up that missed only because `wanted` is of the wrong type."""
    kind = _kind(wanted)
    if kind in ("list", "mapping") or not any(_kind(item) == kind for item in among):
        for item in among:
            _check_equality(wanted, item)


def check_sets(left: Collection[Any], right: Collection[Any]) -> None:
    """Refuse to match a set of numbers against a set of their digits."""
    samples = [{_kind(item): item for item in sorted(side, key=repr)} for side in (left, right)]
    for item in samples[0].values():
        check_lookup(item, samples[1].values())


def check_extreme(values: Collection[Any], chosen: object) -> None:
    """Refuse a `max` or `min` of text if comparing as numbers would choose another value."""
    if isinstance(chosen, str):
        for value in values:
            _check_order(value, chosen)


def refuse_nan(value: object, user: str) -> None:
    if any(leaf != leaf for leaf in leaves(value)):
        raise NotANumber(f"{user} met NaN; to test for that, write `x != x`")


def _kind(value: object) -> str:
    """Classify a value. Text that spells a number or a boolean is a kind of its own."""
    if isinstance(value, str):
        text = value.strip()
        if len(text) > _LONGEST_NUMBER:
            return "text"
        if _DECIMAL.fullmatch(text) or _HEXADECIMAL.fullmatch(text):
            return "digits"
        if parse_quantity(text) is not None:
            return "digits"
        return "boolean's name" if text.lower() in ("true", "false") else "text"
    for kind, name in _KINDS:
        if isinstance(value, kind):
            return name
    return "record" if dataclasses.is_dataclass(value) else "other"


_KINDS = ((bool, "boolean"), (Real, "number"), (list, "list"), (set, "set"), (dict, "mapping"))
_NEVER_EQUAL = {
    frozenset({"digits", "number"}): "convert it with int(...) or float(...), or quote neither",
    frozenset({"digits", "boolean"}): "compare it with text, such as '1'",
    frozenset({"boolean's name", "boolean"}): "quote both or neither",
    frozenset({"set", "list"}): "put the set in sorted(...)",
    frozenset({"record", "number"}): "compare one of its attributes",
    frozenset({"record", "boolean"}): "compare one of its attributes",
}


def _check_equality(left: Any, right: Any) -> None:
    """Refuse two values that could never be equal. A word like `auto` may replace a number."""
    for version, other in ((left, right), (right, left)):
        if isinstance(version, Version) and (_kind(other) == "number" or _numbers_in(other)):
            raise not_a_version(other)
    kinds = frozenset({_kind(left), _kind(right)})
    if remedy := _NEVER_EQUAL.get(kinds):
        raise PlanMistake(f"{describe(left)} can never equal {describe(right)}; {remedy}")
    if kinds == {"set"}:
        check_sets(left, right)
    elif kinds == {"mapping"}:
        check_sets(left, right)
        for key in filter(right.__contains__, left):
            compare("Eq", left[key], right[key])
    elif kinds == {"list"}:
        for pair in zip(left, right, strict=False):
            compare("Eq", *pair)


def _check_order(left: Any, right: Any) -> None:
    if left is None or right is None:
        raise PlanMistake(
            "null is neither less nor more than anything; a fact that is not known is null, "
            "so test it with `!= null` first"
        )
    if isinstance(left, Version) or isinstance(right, Version):
        return
    if isinstance(left, set) and isinstance(right, set):
        check_sets(left, right)
    elif isinstance(left, list) and isinstance(right, list):
        pairs = zip(left, right, strict=False)
        if deciding := next(((a, b) for a, b in pairs if a != b), None):
            _check_order(*deciding)
    elif isinstance(left, str) and isinstance(right, str):
        _check_order_of_texts(left, right)
    elif isinstance(left, str) or isinstance(right, str):
        raise PlanMistake(
            f"{describe(left)} and {describe(right)} have no order; "
            "convert the text with int(...) or float(...)"
        )
    elif left != left or right != right:
        refuse_nan([left, right], "a comparison")


def _check_order_of_texts(left: str, right: str) -> None:
    for read in (_number_in, _numbers_in):
        a, b = read(left), read(right)
        if a is not None and b is not None and a != b and (a < b) != (left < right):
            raise PlanMistake(
                f"{show(left)} and {show(right)} are text, which is ordered by its characters "
                "and not by number; convert them with int(...) or float(...)"
            )


def _number_in(text: str) -> Any:
    text = text.strip()
    if _kind(text) != "digits":
        return None
    if _HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    return float(text) if _DECIMAL.fullmatch(text) else parse_quantity(text)


def _numbers_in(text: object) -> list[int] | None:
    if not isinstance(text, str) or len(text) > _LONGEST_NUMBER:
        return None
    match = _DOTTED.fullmatch(text.strip())
    return [int(part) for part in match[1].split(".")] if match else None
