"""Python's operators as C++, for operands of which at least one is known only at run time.

Integers are 64 bits wide here, whereas a plan's have no limit.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

from planrunner.codegen.values import (
    BOOLEAN,
    INTEGER,
    REAL,
    Buffer,
    Code,
    Distinct,
    Handle,
    Level,
    NotKnown,
    Opaque,
    Sequence,
    Tally,
    Text,
    Word,
    as_code,
    is_known,
    items_of,
    spelt,
)
from planrunner.core.errors import PlanMistake

Condition = bool | Code
_LEVELS = {
    **dict.fromkeys(("*", "/", "//", "%"), Level.PRODUCT),
    **dict.fromkeys("+-", Level.SUM),
    **dict.fromkeys(("<<", ">>"), Level.BITS),
    **dict.fromkeys("&|^", Level.MASK),
}
_PLAIN_EQUALITY = re.compile('[^"=<>]* == [^"=<>]*')


def number(value: object) -> Code:
    """A value as a signed number, so that a difference can be negative."""
    code = as_code(value)
    if isinstance(code, Text | Handle | Opaque):
        raise NotKnown("this operation on text or a handle that is known only while the case runs")
    return convert(code, INTEGER) if code.is_unsigned else code


def convert(code: Code, c_type: str) -> Code:
    text = f"({c_type}){code.within(Level.UNARY)}"
    return Code(text, c_type, Level.UNARY, code.is_natural or code.is_unsigned)


def arithmetic(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, list | Sequence) and symbol in "+*":
        if isinstance(right, Code):
            raise NotKnown("a list whose length is known only while the case runs")
        return items_of(left) + items_of(right) if symbol == "+" else items_of(left) * right
    if symbol == "+" and type(right) is int and right == 0:
        return left
    a, b = number(left), number(right)
    divides = symbol == "/" or (symbol == "**" and is_known(right) and right < 0)
    c_type = REAL if a.is_real or b.is_real or divides else INTEGER
    is_natural = a.is_natural and b.is_natural and symbol != "-"
    if symbol == "**":
        return Code(f"power<{c_type}>({a.text}, {b.text})", c_type, is_natural=a.is_natural)
    if symbol in ("//", "%") and (c_type == REAL or not is_natural):
        helper = "floor_divide" if symbol == "//" else "floor_modulo"
        is_natural = symbol == "%" and b.is_natural
        return Code(f"{helper}<{c_type}>({a.text}, {b.text})", c_type, is_natural=is_natural)
    # C++ works in the wider operand's type, but shifts in the left one's.
    if a.type != c_type and (b.type != c_type or symbol == "<<"):
        a = convert(a, c_type)
    level = _LEVELS[symbol]
    if (is_bitwise := level > Level.SUM) and c_type == REAL:
        raise PlanMistake(f"{symbol} is for whole numbers")
    first = a.within(Level.UNARY if is_bitwise else level)
    second = b.within(Level.UNARY if is_bitwise else Level(level - 1))
    return Code(
        f"{first} {symbol[0] if symbol == '//' else symbol} {second}", c_type, level, is_natural
    )


def negation(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    if condition.level is Level.COMPARISON and _PLAIN_EQUALITY.fullmatch(condition.text):
        return replace(condition, text=condition.text.replace(" == ", " != "))
    return Code(f"!{condition.within(Level.UNARY)}", BOOLEAN, Level.UNARY)


def all_true(conditions: Iterable[Condition]) -> Condition:
    return _joined(conditions, "&&", Level.AND, decisive=False)


def any_true(conditions: Iterable[Condition]) -> Condition:
    return _joined(conditions, "||", Level.OR, decisive=True)


def _joined(conditions: Iterable[Any], symbol: str, level: Level, decisive: bool) -> Condition:
    """Join conditions with `&&` or `||`, stopping at a known operand that decides the result."""
    open_ones = []
    for each in conditions:
        if isinstance(each, Code):
            open_ones.append(each)
        elif bool(each) is decisive:
            return decisive
    if len(open_ones) < 2:
        return open_ones[0] if open_ones else not decisive
    parts = (c.text if c.level is level else c.within(Level.COMPARISON) for c in open_ones)
    return Code(f" {symbol} ".join(parts), BOOLEAN, level)


def over(helper: str, items: Sequence, c_type: str | None = None) -> Code:
    """Call a helper that takes a count and a function of the index. By default it gives an item."""
    # A name that no function inside this one has taken.
    trial = as_code(items.item(Code("_", is_natural=True))).text
    index = Code(f"_k{trial.count('[&]') or ''}", is_natural=True)
    body = as_code(items.item(index))
    function = f"[&](long long {index.text}) {{ return {body.text}; }}"
    c_type = c_type or (REAL if body.is_real else INTEGER)
    return Code(f"{helper}({spelt(items.length)}, {function})", c_type)


def mapped(items: Any, change: Callable[[Any], Any]) -> list[Any] | Sequence:
    if isinstance(items, Sequence):
        return Sequence(items.length, lambda index: change(items.item(index)))
    return [change(item) for item in items_of(items)]


def every(items: Any, test: Callable[[Any], Any] = lambda item: item) -> Condition:
    results = mapped(items, test)
    return over("all_of", results, BOOLEAN) if isinstance(results, Sequence) else all_true(results)


def some(items: Any, test: Callable[[Any], Any] = lambda item: item) -> Condition:
    results = mapped(items, test)
    return over("any_of", results, BOOLEAN) if isinstance(results, Sequence) else any_true(results)


def length(value: Any) -> int | Code:
    match value:
        case Sequence():
            return value.length
        case Distinct():
            return replace(over("count_distinct", as_sequence(value.of), INTEGER), is_natural=True)
        case Text():
            return Code(f"strlen({value.text})", "size_t")
    return len(items_of(value))


def as_sequence(items: list[Any] | Sequence) -> Sequence:
    if isinstance(items, Sequence):
        return items
    return Sequence(len(items), lambda index: item_at(items, index))


def item_at(items: Any, index: Any) -> Any:
    if isinstance(items, Tally):
        return items.count(index)
    if isinstance(items, Sequence):
        if not isinstance(index, Code) and index < 0:
            is_fixed = isinstance(items.length, int)
            index = items.length + index if is_fixed else arithmetic("+", items.length, index)
        return items.item(index)
    if not isinstance(items, list | dict) or (isinstance(items, dict) and not is_known(index)):
        raise NotKnown("this index, of a value that is known only while the case runs")
    if not isinstance(index, Code):
        return items[index]
    place = index if index.is_natural else arithmetic("%", index, len(items))
    return _one_of(
        list(items), lambda codes, c_type: f"pick<{c_type}>({place.text}, {{{spelt(*codes)}}})"
    )


def choose(condition: Code, yes: Any, no: Any) -> Any:
    def spell(codes: list[Code], _: str) -> str:
        parts = (each.within(Level.OR) for each in (condition, *codes))
        return "({} ? {} : {})".format(*parts)

    return _one_of([yes, no], spell)


def _one_of(options: list[Any], spell: Callable[[list[Code], str], str]) -> Any:
    """One of several values of one shape. `spell` takes their C++, and its type."""
    first = options[0]
    if all(each is first or (is_known([each, first]) and each == first) for each in options):
        return first
    if all(isinstance(each, list) and len(each) == len(options[0]) for each in options):
        return [_one_of(list(items), spell) for items in zip(*options, strict=True)]
    if any(each is None or isinstance(each, str | Text | Opaque | Word) for each in options):
        raise NotKnown("a choice of words that is made only while the case runs")
    codes = [as_code(each) for each in options]
    if not any(isinstance(each, Handle) for each in codes):
        types = {REAL if c.is_real else c.type if c.type == BOOLEAN else INTEGER for c in codes}
        c_type = max(types, key=[BOOLEAN, INTEGER, REAL].index)
        numbers = [number(each) for each in codes]
        return Code(spell(numbers, c_type), c_type, is_natural=all(n.is_natural for n in numbers))
    if any(type(each) is not type(first) or each.noun != first.noun for each in options):
        raise NotKnown("a choice between different sorts of handle")
    handle = replace(
        first.at(spell(codes, first.type)),
        device=_one_of([each.device for each in options], spell),
        identity=tuple(each.identity for each in options),
    )
    if isinstance(handle, Buffer):
        return replace(handle, known_size=_one_of([each.known_size for each in options], spell))
    return handle


def total(items: Any) -> Any:
    if isinstance(items, Sequence):
        return over("sum_of", items)
    start = sum(item for item in items if is_known(item))
    rest = [item for item in items if not is_known(item)]
    return reduce(lambda a, b: arithmetic("+", a, b), [*rest, start])


def extreme(name: str, items: Any) -> Code:
    """`min` or `max`."""
    if isinstance(items, Sequence):
        return over(f"{name}_of", items)
    codes = [number(each) for each in items_of(items)]
    c_type = REAL if any(each.is_real for each in codes) else INTEGER
    is_natural = (any if name == "max" else all)(each.is_natural for each in codes)
    helper = "smaller" if name == "min" else "larger"
    text = reduce(lambda a, b: f"{helper}<{c_type}>({a}, {b})", (each.text for each in codes))
    return Code(text, c_type, is_natural=is_natural)
