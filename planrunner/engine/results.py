"""Checks a plugin step's return value for signs that it did not do what the plan expects."""

from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import ContextDecorator
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.values import leaves, show
from planrunner.engine.step import Step

_UNDECLARED = (Any, bool, type(None))
"""Return annotations that do not say that the result is data."""


def check_result(step: Step, result: object, is_kept: bool) -> None:
    """Refuse unfinished work, or a check that returned failure. `is_kept` means it has an `as`."""
    if _is_unfinished(result, may_be_data=is_kept and not step.is_check):
        if isinstance(result, Coroutine):
            result.close()  # Or Python warns of it in the output of some later case.
        raise PlanMistake(
            f"it returned its work undone ({type(result).__name__}); write a step as a plain "
            "function, with no `yield` or `async`, that finishes what it starts"
        )
    if step.is_check and _says_no(step, result, is_kept):
        raise PlanMistake(
            f"a check must raise CheckFailed to fail, and this one returned {show(result)}"
        )


def _is_unfinished(result: object, may_be_data: bool) -> bool:
    if isinstance(result, Awaitable | AsyncIterator):
        return True
    return not may_be_data and isinstance(result, Iterator | Future | ContextDecorator)


def _says_no(step: Step, result: object, is_kept: bool) -> bool:
    """Whether a check's return value looks like a failure.

    A 0 or a list of booleans counts as data if the plan keeps it or the step declares it.
    """
    if result is None:
        return step.result is bool
    value = _built_in(result)
    if value is False or isinstance(value, BaseException):
        return True
    if is_kept or (step.result not in _UNDECLARED and not hasattr(result, "dtype")):
        return False
    # Text beside an answer is its reason, as in `return False, "too hot"`.
    answers = [leaf for leaf in leaves(value) if not isinstance(leaf, str)]
    return not value or (all(isinstance(each, bool) for each in answers) and not all(answers))


def _built_in(result: Any) -> Any:
    """Convert arrays and scalars of NumPy, PyTorch and the like to Python's lists and scalars."""
    if isinstance(result, list | tuple):
        return [_built_in(item) for item in result]
    if isinstance(result, dict):
        return {key: _built_in(item) for key, item in result.items()}
    return result.tolist() if hasattr(result, "dtype") and hasattr(result, "tolist") else result
