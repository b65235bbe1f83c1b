"""Registers steps under their names."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from planrunner.engine.step import STEPS, GpuRule, Step

Function = TypeVar("Function", bound=Callable[..., Any])

STEP_OPTIONS = ("as", "if", "label", "expect_status")
"""The keys that may stand beside a step's name."""


def step(
    name: str,
    *,
    check: bool = False,
    gpu: bool | GpuRule = False,
    one_of: tuple[str, ...] = (),
    requires: Mapping[str, tuple[str, ...]] | None = None,
    has_status: bool = True,
    shares_scope: bool = False,
) -> Callable[[Function], Function]:
    """Make a function into a step. Its first parameter is the `Context`.

    In its docstring, a line `argument: text` describes that argument.

    check: the step verifies something, so a case that runs it can pass.
    gpu: a test with this step is skipped where there is no GPU.
    one_of: a plan gives exactly one of these arguments.
    requires: for an argument, the others that must be given with it.
    has_status: the step makes a call whose status `expect_status` can name.
    shares_scope: names bound by the steps inside this one stay bound after it.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[a-z]\w*(\.[a-z]\w*)*", name):
        raise ValueError('a step needs a name in lower case, as in @step("site.check_fans")')
    if name in STEPS or name in STEP_OPTIONS:
        raise ValueError(f"the name {name} is taken; choose another for this step")

    def register(function: Function) -> Function:
        STEPS[name] = Step(
            name, function, check, gpu, one_of, has_status, shares_scope, requires or {}
        )
        return function

    return register
