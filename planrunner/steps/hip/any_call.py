"""Any other HIP call."""

from __future__ import annotations

import dataclasses
import re
from functools import cache
from typing import Annotated, Any

from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.core.spelling import Misspelt
from planrunner.core.text import unknown
from planrunner.core.values import as_text, describe
from planrunner.engine.context import Context
from planrunner.engine.kinds import Form
from planrunner.engine.kinds import Kind as Reader
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.table import Call
from planrunner.steps.hip.calling import caller_for
from planrunner.steps.hip.reading import reader_for
from planrunner.steps.registry import step

_OUT = "out"


def _function_name(value: object) -> str:
    name = as_text(value)
    if name in CALLS:
        return name
    from planrunner.gpu.amd.undeclared import header

    known = header()
    if name in known.functions if known else re.fullmatch(r"hip\w+", name):
        return name
    raise Misspelt(unknown("function", name, {*CALLS, *(known.functions if known else ())}))


def _arguments(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise PlanMistake(f"expected a list, not {describe(value)}")
    return value


FunctionName = Annotated[str, Reader("Its C name.", {"type": "string"}, _function_name, Form.TEXT)]
CArguments = Annotated[list[Any], Reader("", {"type": "array"}, _arguments)]


@step("hip.call", gpu=True)
def call(context: Context, function: FunctionName, args: CArguments = []) -> Any:  # noqa: B006
    """Call any function that hip-python has, with exactly these arguments.

    Gives the one output, or a list of them. A function that has a step of its own keeps that step's
    guards, and what it creates is freed after the case. Any other function runs only on AMD's
    runtime, nothing checks its arguments, and its worker runs no further case.

    args: The arguments, in C's order. Each is a number, a size, null, a buffer, a handle, an enum's
        or a flag's C name, text, a mapping for a struct, a list for an array, or `out` for one
        output.
    """
    declared = declaration(function, args)
    given: dict[str, Any] = {}
    for (name, kind), value in zip(declared.parameters.items(), args, strict=True):
        try:
            given |= _read(context, name, kind, value)
        except PlanMistake as mistake:
            raise PlanMistake(f"{function}: {name}: {mistake}") from None
    result = caller_for(declared).run(context, given)
    if len(declared.outputs) > 1 and dataclasses.is_dataclass(result):
        return [getattr(result, field.name) for field in dataclasses.fields(result)]
    return result


def declaration(function: str, args: list[Any]) -> Call:
    declared = CALLS.get(function) or _draft(function, tuple(map(_shape, args)))
    if len(args) != len(declared.parameters):
        from planrunner.gpu.amd.undeclared import wrong_count

        raise wrong_count(function, list(declared.parameters), len(args))
    return declared


def _read(context: Context, name: str, kind: kinds.Kind, value: object) -> dict[str, Any]:
    is_output = isinstance(kind, kinds.Out)
    if is_output and value == _OUT:
        return {}
    if is_output and value is None:
        if not context.expects_status:
            raise PlanMistake("only a step with expect_status may make an output null")
        return {name: None}
    if is_output and not isinstance(kind, kinds.InOut):
        raise PlanMistake(f"this is an output, so write `out` or null, not {describe(value)}")
    return {name: reader_for(kind).parse(constant_or_value(kind, value))}


def constant_or_value(kind: kinds.Kind, value: object) -> object:
    is_a_constant = isinstance(value, str) and value.startswith("hip")
    if is_a_constant and isinstance(kind, kinds.Integer) and not isinstance(kind, kinds.Status):
        bits = _constants(str(value))
        value = kind.c_type(bits).value or 0  # A signed one, such as hipCpuDeviceId, is negative.
    return value


def _constants(text: str) -> int:
    """Evaluate `hipA | hipB` for an argument that is declared as a plain number."""
    from planrunner.gpu.amd.undeclared import header

    if not (known := header()):
        raise Unsupported(f"only hip-python knows the value of {text}; write it as a number")
    bits = 0
    for name in map(str.strip, text.split("|")):
        if name not in known.constants:
            raise PlanMistake(unknown("constant", name, known.constants))
        bits |= known.constants[name] & 0xFFFF_FFFF
    return bits


def _shape(value: object) -> Any:
    if isinstance(value, list):
        return len(value)
    if isinstance(value, str):
        return _OUT if value == _OUT else "text"
    is_struct = isinstance(value, dict) and list(value) != ["handle"]
    return "mapping" if is_struct or dataclasses.is_dataclass(value) else "other"


@cache
def _draft(function: str, shapes: tuple[Any, ...]) -> Call:
    from planrunner.gpu.amd.undeclared import header

    if not (known := header()):
        raise Unsupported(f"{function} has no step of its own, so calling it needs hip-python")
    return known.draft(function, shapes)
