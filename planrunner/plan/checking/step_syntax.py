"""Splits one item of a list of steps into the step, its arguments and its options."""

import re

from planrunner.core.errors import Position
from planrunner.core.text import closest, unknown
from planrunner.core.values import describe
from planrunner.engine.kinds import Form
from planrunner.engine.step import STEPS, Step
from planrunner.plan.checking.checker import Checker
from planrunner.plan.yaml import Node
from planrunner.steps.basic import is_basic, load_the_rest
from planrunner.steps.registry import STEP_OPTIONS

_MOST_SLIPS = 2


def find_step(checker: Checker, item: Node) -> tuple[Step, Node, Position] | None:
    """The step, what follows its colon, and where its name is."""
    if isinstance(item.value, str):
        blank = Node(None, item.position)
        item = Node({item.value: blank}, item.position, key_positions={item.value: item.position})
    keys = [key for key in item.entries if key not in STEP_OPTIONS]
    if item.entries and not keys:
        option = next(iter(item.entries))
        checker.error(item, f"`{option}` needs a step beside it; remove its dash, or add the step")
        return None
    if not keys:
        found = describe(item.data())
        checker.error(item, f"expected a step, as in `- sleep: 1s`, not {found}")
        return None
    if "when" in keys and item.entries["when"].is_scalar:
        advice = (
            "write `if:` beside one step, or `when: {condition: ..., steps: [...]}` for several"
        )
        checker.error(item.key_positions["when"], f"`when` is a block of steps; {advice}")
        return None
    if not all(map(is_basic, keys)):
        load_the_rest()
    name = next((key for key in keys if key in STEPS), keys[0])
    if name not in STEPS:
        call = f"{name} is a procedure; write `call: {{procedure: {name}, with: {{...}}}}`"
        is_procedure = name in checker.procedure_names
        checker.error(item.key_positions[name], call if is_procedure else unknown_step(name))
        return None
    strays = [key for key in keys if key != name]
    for key in strays:
        checker.error(item.key_positions[key], _explain_stray(STEPS[name], key))
    return None if strays else (STEPS[name], item.entries[name], item.key_positions[name])


def unknown_step(name: object) -> str:
    first, colon, _ = str(name).partition(":")
    if colon and first in STEPS:
        return f"the colon of {first}: needs a space after it"
    if (first := str(name).partition(" ")[0]) in STEPS:
        return f"a colon must follow the step's name: {str(name).replace(' ', ': ', 1)}"
    by_last_part = {each.rpartition(".")[2]: each for each in STEPS}
    if name in by_last_part:
        return f"unknown step {name!r}; did you mean {by_last_part[str(name)]!r}?"
    if str(name).startswith("hip"):
        return _unknown_call(str(name))
    message = unknown("step", name, STEPS)
    remedy = "`planrunner steps` lists them, and --plugin FILE adds your own"
    return message if message.endswith("?") else f"{message}; {remedy}"


def _unknown_call(name: str) -> str:
    """Explain an unknown HIP step. Names are much alike, so only near typos get a suggestion."""
    letters = _letters(name)
    function = None if letters in map(_letters, STEPS) else _undeclared_function(letters)
    if function:
        remedy = f"use `hip.call: {{function: {function}, args: [...]}}`"
        return f"{function} has no step of its own; {remedy}"
    by_letters = {_letters(each): each for each in STEPS}
    near = closest(letters, by_letters)
    if near and _edits(letters, near) <= _MOST_SLIPS:
        return f"unknown step {name!r}; did you mean {by_letters[near]!r}?"
    return (
        f"unknown step {name!r}; `planrunner steps WORD` searches the steps, "
        "and `hip.call` reaches any other function"
    )


def _letters(name: str) -> str:
    return re.sub("[._]", "", name).lower()


def _undeclared_function(letters: str) -> str | None:
    from planrunner.gpu.amd.undeclared import header

    known = header()
    return next((f for f in known.functions if _letters(f) == letters), None) if known else None


def _edits(a: str, b: str) -> int:
    from difflib import SequenceMatcher

    matching = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return max(len(a), len(b)) - matching


def _explain_stray(step: Step, key: object) -> str:
    takes_any_name = any(p.form is Form.BINDINGS for p in step.parameters.values())
    if key in step.parameters or (takes_any_name and not closest(str(key), STEP_OPTIONS)):
        return f"{key} is level with the step's name; indent it under {step.name} as an argument"
    if key in STEPS:
        return f"{step.name} and {key} are two steps in one item; start {key} with a dash"
    return f"beside {step.name} stands an {unknown('key', key, STEP_OPTIONS)}"


def arguments_of(checker: Checker, step: Step, written: Node, position: Position) -> Node:
    """A step's arguments as a mapping, however written. Reports wrong or missing keys."""
    if slip := _wrong_shape(step, written):
        checker.error(written, slip)
        return written.only(())
    given = _as_mapping(step, written, position)
    misplaced = given.entries.keys() & set(STEP_OPTIONS) - step.parameters.keys()
    for key in misplaced:
        message = f"`{key}` is not an argument; put it on its own line, level with {step.name}"
        if key == "if" and "condition" in step.parameters.keys() - given.entries.keys():
            message = f"{step.name} calls this argument `condition`"
        checker.error(given.key_positions[key], message)
    given = given.only(given.entries.keys() - misplaced)
    given = checker.keys(step.model, given, step.name, "argument")
    all_known = given.entries.keys() <= step.parameters.keys()
    if step.one_of and all_known and len(given.entries.keys() & set(step.one_of)) != 1:
        checker.error(position, f"{step.name} takes exactly one of {', '.join(step.one_of)}")
    if all_known and (complaint := step.missing(given.entries.keys())):
        checker.error(position, complaint)
    return given


def _wrong_shape(step: Step, written: Node) -> str | None:
    if written.is_blank or isinstance(written.value, dict):
        return None
    if all(parameter.is_output for parameter in step.parameters.values()):
        return f"{step.name} takes no arguments"
    if any(item.entries.keys() & step.parameters.keys() for item in written.items):
        return f"the arguments of {step.name} are a mapping, not a list; remove their dashes"
    if next(iter(step.parameters.values())).form is Form.NAME:
        return f"name the arguments, as in `{step.name}: {{in: 3, steps: [...]}}`"
    return None


def _as_mapping(step: Step, written: Node, position: Position) -> Node:
    first = next(iter(step.parameters.values()), None)
    if first and not written.is_blank:
        is_raw_handle = first.form is Form.HANDLE and list(written.entries) == ["handle"]
        if first.form is Form.BINDINGS or is_raw_handle or not isinstance(written.value, dict):
            positions = {first.name: written.position}
            return Node({first.name: written}, position, key_positions=positions)
    return Node(written.entries, position, key_positions=written.key_positions)
