"""Finds the metrics that are times or rates, which are not judged on the emulator."""

import re
from collections.abc import Iterator
from typing import Any

from planrunner.engine.program import Block, Instruction
from planrunner.expressions.templates import Literal, MappingTemplate, Template, names_in

_READS_A_CLOCK = re.compile(r"timed|measure\..+|hip\.event_elapsed_time")
_TIMES_COPIES = re.compile(r"measure\.cop(y|ies)")
_WORD_OF_TIME = re.compile(
    r"[pnuµμm]?s(ecs?)?|(nano|micro|milli)?seconds?|min(ute)?s?|h|hrs?|hours?|cycles?|ticks?"
    r"|[kmgt]?(hz|i?bps|flops)|iops|fps",
    re.IGNORECASE,
)


def is_unit_of_time_or_rate(unit: str) -> bool:
    return any(_WORD_OF_TIME.fullmatch(word) for word in re.split(r"[\W\d_]+", unit))


def timed_metrics(steps: Block) -> set[int]:
    """The outline indexes of the `metric` steps whose value is derived from a clock."""
    return set(_follow(_READS_A_CLOCK, steps, set(), base=0))


def copy_metrics(steps: Block) -> set[int]:
    """The outline indexes of the `metric` steps whose value is derived from a copy's rate."""
    return set(_follow(_TIMES_COPIES, steps, set(), base=0))


def _follow(clocks: re.Pattern[str], block: Block, timed: set[str], base: int) -> Iterator[int]:
    """Yield the metric steps that depend on `clocks`, tracking the dependent names in `timed`."""
    for instruction in block:
        step, arguments = instruction.step, instruction.arguments
        place = base + instruction.offset
        inner, result = timed, _literal(instruction, "result")
        if step.name == "metric" and _reads(arguments["value"], timed):
            yield place
        elif step.name == "let":
            for name, value in _literal(instruction, "values").items():
                _bind(instruction, name, _reads(value, timed), timed)
        elif step.name == "call":
            procedure, inner = _literal(instruction, "procedure"), _passed(instruction, timed)
            result = procedure.result
            yield from _follow(clocks, procedure.steps, inner, place + 1)
        elif step.name == "when":
            # After it, a name is timed if it is so at the end of either branch.
            otherwise = set(timed)
            yield from _follow(clocks, _literal(instruction, "steps"), timed, base)
            yield from _follow(clocks, _literal(instruction, "else") or (), otherwise, base)
            timed |= otherwise
        elif steps := _literal(instruction, "steps"):
            inner = _timed_inside(instruction, timed)
            yield from _follow(clocks, steps, inner, base)
        if instruction.bind:
            is_timed = bool(clocks.fullmatch(step.name)) or _reads(result, inner)
            _bind(instruction, instruction.bind, is_timed, timed)


def _timed_inside(instruction: Instruction, timed: set[str]) -> set[str]:
    if instruction.step.name == "spawn":
        return _passed(instruction, timed)
    inner = timed if instruction.step.shares_scope else set(timed)
    if item := _literal(instruction, "for"):
        inner.discard(item)
        if _reads(instruction.arguments.get("in"), timed):
            inner.add(item)
    return inner


def _passed(instruction: Instruction, timed: set[str]) -> set[str]:
    given = instruction.arguments.get("with")
    passed = given.items if isinstance(given, MappingTemplate) else {}
    return {name for name, value in passed.items() if _reads(value, timed)}


def _literal(instruction: Instruction, argument: str) -> Any:
    given = instruction.arguments.get(argument) if instruction.step.is_built_in else None
    return given.value if isinstance(given, Literal) else None


def _reads(value: Template | None, names: set[str]) -> bool:
    return value is not None and not names.isdisjoint(names_in(value))


def _bind(instruction: Instruction, name: str, is_timed: bool, timed: set[str]) -> None:
    if is_timed:
        timed.add(name)
    elif instruction.condition is None:  # Under an `if`, it may keep its earlier value.
        timed.discard(name)
