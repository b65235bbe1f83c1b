"""Operations whose cost depends on their operands. Each is charged to a budget before it runs.

Matrix expressions run in the supervisor, where no timeout protects us.
"""

import operator
import re
import string
from collections.abc import Callable
from itertools import islice
from typing import Any, NoReturn

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.core.values import describe, in_order
from planrunner.expressions.attributes import get_key, get_method
from planrunner.expressions.comparisons import check_lookup, check_sets, compare
from planrunner.expressions.functions import FUNCTIONS, plain
from planrunner.expressions.truth import check_truth, truths

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
}
_SCALARS = frozenset({int, float, bool, type(None)})
_COST_OF_A_NEW_ITEM = 4
_COST_OF_A_CALL = 8
_COST_OF_A_SLOW_CALL = 60
_COST_OF_A_NEW_TEXT = 8
_CHARACTERS_PER_UNIT = 4
_BITS_PER_UNIT = 32
_KEYS_LOOKED_AT = 8
"""The keys sampled to find a mapping's key type, so that `get` need not pay for them all."""


class Meter:
    """The budget of one evaluation."""

    __slots__ = ("_budget", "_left", "last_compared")

    def __init__(self, budget: int = limits.EXPRESSION_COST) -> None:
        self._budget = self._left = budget
        self.last_compared: Any = None
        """Kept so that in `a < b < c`, b is evaluated once."""

    def pay(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise PlanMistake(
                f"this handles too much data (the limit is {self._budget:,} items); "
                "use smaller ranges or fewer nested loops"
            )

    def weigh(self, value: Any, depth: int = 0) -> Any:
        """Pay for a visit to all of a value. Shared parts count each time that they appear."""
        if isinstance(value, str):
            self.pay(len(value) // _CHARACTERS_PER_UNIT)
        elif isinstance(value, list | set | dict):
            if depth > limits.NESTING:
                raise PlanMistake(f"this value nests deeper than {limits.NESTING}")
            items = [*value, *value.values()] if isinstance(value, dict) else value
            self.pay(len(items) + _COST_OF_A_CALL)
            if not _SCALARS.issuperset(map(type, items)):
                self.pay(len(items) * 2)
                for item in items:
                    self.weigh(item, depth + 1)
        return value

    def iterate(self, values: Any, cost_of_each: int) -> Any:
        if not isinstance(values, list | set | dict | str):
            raise PlanMistake(f"cannot loop over {describe(values)}")
        self.pay(len(values) * cost_of_each)
        return in_order(values) if isinstance(values, set) else values

    def operate(self, name: str, left: Any, right: Any) -> Any:
        if not (isinstance(left, int | float) and isinstance(right, int | float)):
            self._pay_for_collections(name, left, right)
            if isinstance(left, set) and isinstance(right, set) and name != "BitOr":
                check_sets(left, right)
        elif isinstance(left, int) and isinstance(right, int):
            if name == "Pow" and abs(left) > 1:
                _check_bits((left.bit_length() - 1) * right)
            elif name == "LShift":
                _check_bits(right)
        result = OPERATORS[name](left, right)
        if isinstance(result, int) and result.bit_length() > 64:
            _check_bits(result.bit_length())
            self.pay(result.bit_length() // _BITS_PER_UNIT)
        elif isinstance(result, complex):
            raise PlanMistake("a negative number has no real root")
        return result

    def compare(self, name: str, left: Any, right: Any) -> Any:
        self.last_compared = right
        return compare(name, self.weigh(left), self.weigh(right))

    def tested(self, value: Any) -> Any:
        """Check a value whose truth is about to be tested, and return it."""
        if not isinstance(value, bool):
            check_truth(self.weigh(value))
        return value

    def refuse(self, reason: str) -> NoReturn:
        raise PlanMistake(reason)

    def _pay_for_collections(self, name: str, left: Any, right: Any) -> None:
        if name == "Mod" and isinstance(left, str):
            raise PlanMistake("% does not format text here; write an f-string")
        before = self._left
        self.weigh(left)
        self.weigh(right)
        times = left if isinstance(left, int) else right
        if name == "Mult" and isinstance(times, int):
            self.pay(max(before - self._left, 1) * max(times, 0))

    def index(self, owner: Any, key: Any) -> Any:
        if isinstance(owner, dict):
            return get_key(owner, key)
        if not isinstance(owner, list | str):
            raise PlanMistake(
                f"cannot index {describe(owner)}; only lists, mappings and text have items, "
                "and `buffer.read` gives an element of a buffer"
            )
        if isinstance(key, int) and not -len(owner) <= key < len(owner):
            raise PlanMistake(f"{describe(owner)} has no item {key}")
        return owner[key]

    def slice(self, owner: Any, start: Any, stop: Any, step: Any) -> Any:
        return self.weigh(self.index(owner, slice(start, stop, step)))

    def format(self, value: Any, conversion: int, specification: str) -> str:
        if any(int(width) > limits.FORMAT_WIDTH for width in re.findall(r"\d+", specification)):
            raise PlanMistake(f"a format's width may be at most {limits.FORMAT_WIDTH:,}")
        convert: Any = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(conversion, plain)
        return str(self.weigh(format(convert(plain(self.weigh(value))), specification)))

    def call(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        if name != "len":
            self.weigh([*arguments, *options.values()])
        if name in ("has_flag", "search"):
            self.pay(_COST_OF_A_SLOW_CALL)
        elif name in ("set", "sorted") and arguments and isinstance(arguments[0], str):
            self.pay(len(arguments[0]) * _COST_OF_A_NEW_TEXT)
        elif name in ("all", "any") and len(arguments) == 1:
            arguments = (truths(name, arguments[0], self.weigh),)
        result = FUNCTIONS[name](*arguments, **options)
        if isinstance(result, range):
            bits = max(abs(result.start), abs(result.stop)).bit_length()
            self.pay(len(result) * (_COST_OF_A_NEW_ITEM + bits // _BITS_PER_UNIT))
            return list(result)
        if isinstance(result, set):
            self.pay(len(result) * _COST_OF_A_NEW_ITEM)
        return self.weigh(result) if isinstance(result, str) else result

    def call_method(self, owner: Any, name: str, /, *arguments: Any, **options: Any) -> Any:
        method = get_method(owner, name)
        self.weigh([*arguments, *options.values()] + ([] if name == "get" else [owner]))
        self.pay(_COST_OF_A_CALL)
        if name in ("split", "splitlines"):
            separator = next(iter(arguments), options.get("sep"))
            separators = [separator] if isinstance(separator, str) else string.whitespace
            self.pay(sum(map(owner.count, separators)) * _COST_OF_A_NEW_TEXT)
        result = method(*arguments, **options)
        if name == "get" and arguments[0] not in owner:
            check_lookup(arguments[0], list(islice(owner, _KEYS_LOOKED_AT)))
        if isinstance(owner, dict) and name != "get":
            return [list(item) if name == "items" else item for item in result]
        return result


def _check_bits(bits: int) -> None:
    if bits > limits.INTEGER_BITS:
        raise PlanMistake(f"this number would have more than {limits.INTEGER_BITS:,} bits")
