"""Python's truth tests, refusing a list of booleans, which is true even if all are false."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.values import describe, leaves
from planrunner.expressions.comparisons import refuse_nan


def check_truth(value: object) -> None:
    """Refuse NaN or a collection of booleans as the operand of `not`, `and` or `if`."""
    if not isinstance(value, list | tuple | set | dict):
        refuse_nan(value, "a test of truth")
    elif set(map(type, leaves(value))) == {bool}:
        raise PlanMistake(
            f"{describe(value)} counts as true whatever it holds; "
            "use all(...) or any(...), or len(...) to ask whether it is empty"
        )


def truths(function: str, values: Iterable[Any], weigh: Callable[[Any], Any]) -> Iterator[Any]:
    """The items of `all` or `any`, one at a time, since those stop early."""
    if isinstance(values, dict):
        raise PlanMistake(f"{function} would look at a mapping's keys; give it the .values()")
    if isinstance(values, str):
        raise PlanMistake(f"{function} takes a list, not {describe(values)}")
    for value in values:
        if not isinstance(value, list | tuple | set | dict):
            refuse_nan(value, function)
        elif bool in map(type, leaves(weigh(value))):
            inner = "row.values()" if isinstance(value, dict) else "row"
            raise PlanMistake(
                f"{function} does not look inside {describe(value)}; "
                f"write {function}({function}({inner}) for row in ...)"
            )
        yield value
