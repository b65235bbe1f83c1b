"""The functions that expressions may call. The meter has already paid for their arguments."""

import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.core.values import describe, in_order
from planrunner.expressions.comparisons import check_extreme, refuse_nan
from planrunner.hip.flags import has_flag


def plain(value: Any) -> Any:
    """A value as Python would print it: sizes as bare numbers, and sets in order."""
    if isinstance(value, set):
        return [plain(item) for item in in_order(value)]
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, int | float) and not isinstance(value, bool):
        return +value
    return value


def _str(value: object) -> str:
    return str(plain(value))


def _sum(values: Iterable[Any], start: Any = 0) -> Any:
    if not isinstance(start, int | float):
        raise PlanMistake("sum adds numbers only")
    return sum(values, start)


def _extreme(choose: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(*arguments: Any, **options: Any) -> Any:
        if len(arguments) == 1 and isinstance(arguments[0], Iterable):
            arguments = (list(arguments[0]),)
        values = arguments[0] if len(arguments) == 1 else list(arguments)
        refuse_nan(values, choose.__name__)
        chosen = choose(*arguments, **options)
        check_extreme(values, chosen)
        return chosen

    return extreme


def _sorted(values: Iterable[Any], **options: Any) -> list[Any]:
    ordered = sorted(values, **options)
    refuse_nan(ordered, "sorted")
    return ordered


def _round(number: Any, ndigits: int | None = None) -> Any:
    if ndigits is not None and abs(ndigits) > limits.FORMAT_WIDTH:
        raise PlanMistake(f"round takes at most {limits.FORMAT_WIDTH:,} digits")
    return round(number, ndigits)


def _int(value: Any, *base: int) -> int:
    if isinstance(value, str) and len(value) > limits.FORMAT_WIDTH:
        raise PlanMistake(f"int reads at most {limits.FORMAT_WIDTH:,} digits")
    return int(value, *base)


def _search(regex: str, text: str) -> str | None:
    if not isinstance(text, str):
        raise PlanMistake(f"search looks in text, not in {describe(text)}")
    with _regex_deadline():
        match = compile_regex(regex).search(text)
    return match[1 if match.re.groups else 0] if match else None


def compile_regex(regex: str) -> re.Pattern[str]:
    try:
        return re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise PlanMistake(f"bad regular expression {regex!r}: {error}") from None


@contextmanager
def _regex_deadline() -> Iterator[None]:
    """Stop runaway backtracking in the supervisor. In a case, its timeout does that."""

    def give_up(*_: object) -> None:
        raise PlanMistake(f"search took more than {limits.REGEX_SECONDS:g} s; simplify the pattern")

    if sys.platform != "win32" and threading.get_ident() == threading.main_thread().ident:
        previous = signal.signal(signal.SIGVTALRM, give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, limits.REGEX_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous)
    else:
        yield


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (abs, all, any, float, len, range, set, has_flag)},
    "int": _int,
    "max": _extreme(max),
    "min": _extreme(min),
    "round": _round,
    "search": _search,
    "sorted": _sorted,
    "str": _str,
    "sum": _sum,
}
