"""Checks that every step of a native loop can be compiled."""

from collections.abc import Iterator, Sequence

from planrunner.codegen.reach import can_be_native
from planrunner.core.errors import Position
from planrunner.core.records import StepOutline
from planrunner.engine.program import Instruction, blocks_in
from planrunner.plan.checking.checker import Checker
from planrunner.plan.yaml import Node


def check_native(
    checker: Checker, loop: Instruction, given: Node, outline: Sequence[StepOutline]
) -> None:
    position = given.entries["native"].position
    if "result" in given.entries:
        message = "a native loop gives only its number of passes; check the values inside it"
        checker.error(given.key_positions["result"], f"result: {message}")
    for place in _refused(loop, base=0):
        step = outline[place]
        checker.error(
            Position(step.file or position.file, step.line),
            f"{step.name} cannot be native; move it out of the loop of line {position.line}",
        )


def _refused(outer: Instruction, base: int) -> Iterator[int]:
    """The outline indexes of steps that cannot be native. A procedure's count from its call."""
    if outer.step.name == "call":
        base += outer.offset + 1
    for block in blocks_in(outer):
        for instruction in block:
            if can_be_native(instruction.step):
                yield from _refused(instruction, base)
            else:
                yield base + instruction.offset
