"""Steps as they are once checked: ready to run, and with no trace of YAML."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from planrunner.core.records import StepOutline
from planrunner.engine.kinds import Form
from planrunner.engine.step import Step
from planrunner.expressions import Expression
from planrunner.expressions.templates import Literal, Template


class Instruction(NamedTuple):
    step: Step
    arguments: dict[str, Template]
    offset: int
    """The step's index in the outline of its test or procedure."""
    bind: str | None = None
    condition: Expression | None = None
    expect_status: Template | None = None
    label: str | Expression = ""
    folder: Path | None = None
    """The folder of the imported file that contains the step, if any."""


Block = tuple[Instruction, ...]


class NativeLoop(NamedTuple):
    """A `repeat` that is to run as compiled code. It has items or a duration."""

    steps: Block
    name: str | None
    items: Sequence[Any] | None
    duration: float | None


@dataclass(frozen=True, slots=True)
class Procedure:
    name: str
    defaults: dict[str, Template]
    steps: Block
    result: Template | None
    outline: list[StepOutline | Procedure]
    """A procedure stands for its own outline, one level below the `call` before it."""


def blocks_in(instruction: Instruction) -> Iterator[Block]:
    """Yield the blocks of steps that an instruction runs: its own, or its procedure's."""
    for name, argument in instruction.arguments.items():
        form = instruction.step.parameters[name].form
        if isinstance(argument, Literal) and form is Form.STEPS:
            yield argument.value
        elif isinstance(argument, Literal) and isinstance(argument.value, Procedure):
            yield argument.value.steps


def flatten(outline: list[StepOutline | Procedure], depth: int = 0) -> Iterator[StepOutline]:
    inner_depth = depth
    for entry in outline:
        if isinstance(entry, Procedure):
            yield from flatten(entry.outline, inner_depth)
        else:
            inner_depth = depth + entry.depth + 1
            yield replace(entry, depth=inner_depth - 1)
