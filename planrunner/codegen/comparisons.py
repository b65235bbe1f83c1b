"""Python's comparisons as C++, for operands of which at least one is known only at run time."""

from __future__ import annotations

import operator
import re
from typing import Any

from planrunner.codegen.operators import (
    Condition,
    all_true,
    any_true,
    every,
    item_at,
    length,
    negation,
    number,
    some,
)
from planrunner.codegen.values import (
    BOOLEAN,
    Code,
    Distinct,
    Handle,
    Level,
    Opaque,
    Overlay,
    Sequence,
    Tally,
    Text,
    Untranslatable,
    Word,
    as_code,
    is_known,
    spelt,
)
from planrunner.core.errors import PlanMistake

_LITERAL = re.compile(r"\d\w*( \* .iB)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def compare(symbol: str, left: Any, right: Any) -> Condition:
    if symbol in ("in", "not in"):
        found = contains(right, left)
        return found if symbol == "in" else negation(found)
    if symbol in ("==", "!="):
        same = equal(left, right)
        return same if symbol == "==" else negation(same)
    if is_known([left, right]):
        return bool(_ORDERS[symbol](left, right))
    return _relation(symbol, as_code(left), as_code(right))


def _relation(symbol: str, a: Code, b: Code) -> Code:
    if not all(each.is_unsigned or _LITERAL.fullmatch(each.text) for each in (a, b)):
        a, b = number(a), number(b)
    return Code(f"{a.within(Level.SUM)} {symbol} {b.within(Level.SUM)}", BOOLEAN, Level.COMPARISON)


def contains(whole: Any, part: Any) -> Condition:
    if isinstance(whole, Tally):
        return compare(">", whole.count(part), 0)
    if isinstance(whole, Text | str):
        if not isinstance(part, Text | str):
            raise PlanMistake("only text can be looked for in text")
        return Code(f"strstr({spelt(whole, part)}) != nullptr", BOOLEAN, Level.COMPARISON)
    return some(whole.of if isinstance(whole, Distinct) else whole, lambda item: equal(part, item))


def equal(left: Any, right: Any) -> Condition:
    if is_known([left, right]):
        return bool(left == right)
    if is_known(left) or (isinstance(right, Sequence) and isinstance(left, list)):
        left, right = right, left
    match left:
        case Overlay() if isinstance(right, Handle):
            cases = (each for each in left.cases if getattr(each, "noun", None) == right.noun)
            return any_true(equal(each, right) for each in cases)
        case Tally() if isinstance(right, Tally):
            return Code(f"{left.text} == {right.text}", BOOLEAN, Level.COMPARISON)
        case Distinct():
            other = right.of if isinstance(right, Distinct) else right
            pairs = ((left.of, other), (other, left.of))
            return all_true([_is_subset(part, whole) for part, whole in pairs])
        case list() | Sequence():
            return isinstance(right, list | Sequence) and _equal_lists(left, right)
        case dict():
            is_alike = isinstance(right, dict) and left.keys() == right.keys()
            return is_alike and all_true(equal(left[key], right[key]) for key in left)
        case Code():
            return not isinstance(right, list | dict | Sequence) and _equal_scalars(left, right)
    raise Untranslatable("a comparison of a whole union, or of a whole mapping of pages")


def _is_subset(part: Any, whole: Any) -> Condition:
    return every(part, lambda item: contains(whole, item))


def _equal_lists(left: list[Any] | Sequence, right: list[Any] | Sequence) -> Condition:
    count = length(right)
    if (is_as_long := equal(length(left), count)) is False:
        return False
    places = (
        Sequence(count, lambda i: i) if isinstance(right, Sequence) else list(range(len(right)))
    )
    return all_true(
        [is_as_long, every(places, lambda i: equal(item_at(left, i), item_at(right, i)))]
    )


def _equal_scalars(left: Code, right: Any) -> Condition:
    if isinstance(left, Opaque) and isinstance(right, Opaque):
        text = f"memcmp(&{left.text}, &{right.text}, sizeof {left.text}) == 0"
        return Code(text, BOOLEAN, Level.COMPARISON)
    if isinstance(left, Opaque) or isinstance(right, Opaque):
        raise Untranslatable("a comparison of opaque bytes with text")
    if right is None and not isinstance(left, Handle | Text):
        return left.null is not None and _relation("==", left, as_code(left.null))
    if isinstance(left, Word) and isinstance(right, str):
        assert left.kind
        if right not in left.kind.values:
            return False
        return Code(f"{left.within(Level.SUM)} == {left.spell(right)}", BOOLEAN, Level.COMPARISON)
    other = as_code(right)
    if isinstance(left, Text) and isinstance(other, Text):
        return Code(f"strcmp({left.text}, {other.text}) == 0", BOOLEAN, Level.COMPARISON)
    if isinstance(left, Handle | Text) or isinstance(other, Handle | Text):
        if right is not None and not (isinstance(left, Handle) and isinstance(other, Handle)):
            return False
        text = f"{left.within(Level.SUM)} == {other.within(Level.SUM)}"
        return Code(text, BOOLEAN, Level.COMPARISON)
    return _relation("==", left, other)
