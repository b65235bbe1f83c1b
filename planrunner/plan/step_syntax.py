"""Splits one item of a list of steps into the step, its arguments and its options."""

from planrunner.core.errors import Position
from planrunner.core.text import closest, unknown
from planrunner.core.values import describe
from planrunner.plan.checker import Checker
from planrunner.plan.yaml import Node
from planrunner.steps.kinds import Form
from planrunner.steps.registry import STEP_OPTIONS, STEPS, Step


def find_step(checker: Checker, item: Node) -> tuple[Step, Node, Position] | None:
    """The step, what follows its colon, and where its name is."""
    if isinstance(item.value, str):
        blank = Node(None, item.position)
        item = Node({item.value: blank}, item.position, key_positions={item.value: item.position})
    keys = [key for key in item.entries if key not in STEP_OPTIONS]
    if not keys:
        found = describe(item.data())
        checker.error(item, f"expected a step, as in `- sleep: 1s`, not {found}")
        return None
    name = next((key for key in keys if key in STEPS), keys[0])
    if name not in STEPS:
        checker.error(item.key_positions[name], unknown_step(name))
        return None
    strays = [key for key in keys if key != name]
    for key in strays:
        checker.error(item.key_positions[key], _explain_stray(STEPS[name], key))
    return None if strays else (STEPS[name], item.entries[name], item.key_positions[name])


def unknown_step(name: object) -> str:
    first, colon, _ = str(name).partition(":")
    if colon and first in STEPS:
        return f"the colon of {first}: needs a space after it"
    by_last_part = {each.rpartition(".")[2]: each for each in STEPS}
    if name in by_last_part:
        return f"unknown step {name!r}; did you mean {by_last_part[str(name)]!r}?"
    message = unknown("step", name, STEPS)
    return message if message.endswith("?") else f"{message}; `planrunner steps` lists them"


def _explain_stray(step: Step, key: object) -> str:
    takes_any_name = any(p.form is Form.BINDINGS for p in step.parameters.values())
    if key in step.parameters or (takes_any_name and not closest(str(key), STEP_OPTIONS)):
        return f"{key} is level with the step's name; indent it under {step.name} as an argument"
    if key in STEPS:
        return f"{step.name} and {key} are two steps in one item; start {key} with a dash"
    return f"beside {step.name} stands an {unknown('key', key, STEP_OPTIONS)}"


def arguments_of(step: Step, written: Node) -> Node:
    """As a mapping, whichever way they were written."""
    first = next(iter(step.parameters.values()), None)
    if written.is_blank:
        return Node({}, written.position)
    is_raw_handle = first and first.form is Form.HANDLE and list(written.entries) == ["handle"]
    if first and (
        first.form is Form.BINDINGS or is_raw_handle or not isinstance(written.value, dict)
    ):
        positions = {first.name: written.position}
        return Node({first.name: written}, written.position, key_positions=positions)
    return written
