"""Walks checked steps as the interpreter would, and writes C++ in place of running them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from planrunner.codegen import expressions, operators
from planrunner.codegen.operators import Condition
from planrunner.codegen.target import Target
from planrunner.codegen.values import (
    BOOLEAN,
    Code,
    NotKnown,
    Untranslatable,
    as_code,
    is_known,
    known,
    with_leaves,
)
from planrunner.codegen.writer import Line, Writer
from planrunner.core.errors import PlanMistake
from planrunner.core.machine import Machine
from planrunner.core.records import StepOutline
from planrunner.engine.arguments import ANY_ERROR, SUCCESS, parse_statuses
from planrunner.engine.program import Block, Instruction
from planrunner.expressions import Scope

Rule = TypeVar("Rule", bound=Callable[..., Any])
Result = TypeVar("Result")

RULES: dict[str, Callable[..., Any]] = {}
"""Rules by step name. Each takes the translator and the step's arguments, and gives its result."""
CURRENT_DEVICE = Code("current_gpu()", "int", is_natural=True)


def translates(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


@dataclass
class Place:
    """Where in the plan the translator is, and what it knows of the thread there."""

    scope: Scope
    device: int | Code
    base: int = 0
    step: int = 0
    labels: tuple[str, ...] = ()
    loops: tuple[int | None, ...] = ()
    """The number of passes of each enclosing loop, if known. Outermost first."""
    barrier: str = ""
    """The C++ name of the siblings' barrier, if the thread has any."""
    captures: int = 0
    is_certain: bool = True
    """True unless the step is under a condition that only the running program can decide."""


class Translator:
    def __init__(
        self,
        target: Target,
        machine: Machine,
        outline: Sequence[StepOutline],
        shared: Scope,
        folder: Path,
        place: Place,
    ) -> None:
        self.target = target
        self.api = target.api
        self.machine = machine
        self.outline = outline
        self.shared = shared
        """What a procedure sees besides its arguments."""
        self._plan_folder = self.folder = folder
        """`folder` is the folder of the file that contains the current step."""
        self.place = place
        self.out = Writer(target.reserved)
        self.devices: set[int | None] = set()
        """The devices that the steps make current. None stands for one known only at run time."""
        self.registered: set[object] = set()
        """The identities of the buffers that have been registered."""
        self.timings: set[int] = set()
        """The `metric` steps whose value comes from a clock."""
        self.binding = ""
        """The name that the step's result will have."""
        self._statuses: list[str] | None = None

    def run(self, block: Block, scope: Scope) -> None:
        place = self.place
        outer = place.scope, place.step, place.labels
        for instruction in block:
            place.scope, place.step, place.labels = scope, place.base + instruction.offset, outer[2]
            try:
                self._instruction(instruction)
            except PlanMistake as mistake:
                refusal = Untranslatable(f"a mistake in the plan: {mistake}")
                refusal.step = place.base + instruction.offset
                raise refusal from mistake
            except (AttributeError, TypeError) as error:  # Only known values have been parsed.
                refusal = Untranslatable(f"a value of the wrong type for its place ({error})")
                refusal.step = place.base + instruction.offset
                raise refusal from error
            except Untranslatable as refusal:
                refusal.step = place.step if refusal.step is None else refusal.step
                raise
        place.scope, place.step, place.labels = outer

    def _instruction(self, instruction: Instruction) -> None:
        scope = self.place.scope
        if label := instruction.label:
            text = label if isinstance(label, str) else self.text_of(label)
            self.place.labels += (text,)
        test = not instruction.condition or expressions.condition(instruction.condition, scope)
        self.branch(test, lambda inner: self._execute(instruction, inner))

    def text_of(self, expression: Any) -> str:
        """An expression's value as text for people, or its source if the value is not yet known."""
        try:
            return str(known(expressions.evaluate(expression, self.place.scope), "text"))
        except (Untranslatable, PlanMistake):
            return str(getattr(expression, "source", ""))

    def _execute(self, instruction: Instruction, scope: Scope) -> None:
        self.place.scope, step = scope, instruction.step
        if step.name not in RULES:
            raise Untranslatable("this step" if step.is_built_in else "a plugin's step")
        self.folder = instruction.folder or self._plan_folder
        self.target.enter(self, step.is_check or instruction.expect_status is not None)
        given = {name: self.evaluate(value) for name, value in instruction.arguments.items()}
        if expected := instruction.expect_status:
            self._statuses = parse_statuses(known(self.evaluate(expected), "a status"))
        self.binding = instruction.bind or ""
        try:
            result = RULES[step.name](self, Arguments(instruction, given))
        finally:
            left, self._statuses = self._statuses, None
        if left and SUCCESS not in left:
            raise Untranslatable("expect_status on this step")
        if instruction.bind:
            scope[instruction.bind] = result

    def evaluate(self, template: Any) -> Any:
        return expressions.evaluate(template, self.place.scope)

    @property
    def note(self) -> str:
        """The comment that leads from a statement back to the plan."""
        return ": ".join([self.outline[self.place.step].place, *self.place.labels])

    def statement(self, text: str) -> Line:
        return self.out.add(f"{text};", self.note)

    def variable(self, wanted: str, value: Code) -> Any:
        """Store a value in a variable, because it could change or is long to write."""
        name = self.out.name(wanted)
        self.statement(f"{value.type} {name} = {value.text}")
        return value.at(name)

    def expect(
        self,
        condition: Code | str,
        message: str = "",
        source: str = "",
        shown: dict[str, Code] | None = None,
    ) -> None:
        code = Code(condition, BOOLEAN) if isinstance(condition, str) else condition
        self.target.expect(self, code, message, source, shown or {})

    def expect_statuses(self, statuses: list[str]) -> None:
        self._statuses = statuses

    def take_statuses(self) -> list[str]:
        """The statuses that the step's call may return. Any later call in the step must succeed."""
        statuses, self._statuses = self._statuses or [SUCCESS], None
        return statuses

    def check(
        self, call: str, statuses: Sequence[str] = (SUCCESS,), is_errno: bool = False
    ) -> None:
        errors = [each for each in statuses if each not in (SUCCESS, ANY_ERROR)]
        if ANY_ERROR in statuses:
            self.statement(f"(void){call}" if SUCCESS in statuses else f"EXPECT_ERROR({call})")
        elif is_errno:
            wanted = ["0"] * (SUCCESS in statuses) + [e for e in errors if e.startswith("E")]
            self.statement(f"EXPECT_ERRNO({call}, {', '.join(wanted or ['-1'])})")
        elif not errors:
            self.statement(f"CHECK({call})")
        else:
            names = ["hipSuccess"] * (SUCCESS in statuses) + errors
            wanted = [spelling for name in names for spelling in self.api.statuses(name, call)]
            self.statement(f"EXPECT_STATUS({call}, {', '.join(wanted or ['-1'])})")

    def branch(
        self,
        test: Condition,
        yes: Callable[[Scope], object],
        no: Callable[[Scope], object] | None = None,
    ) -> None:
        """Translate an if and its else. The names that either side binds stay bound."""
        scope = self.place.scope
        if isinstance(test, bool):
            if side := yes if test else no:
                side(scope)
            return
        declarations, note = self.out.add(), self.note
        if not test.text.isidentifier() and no:
            test = self.variable("chosen", test)
        with self.out.block(f"if ({test.text}) {{", note):
            first = self._side(yes, scope, declarations)
        second = {}
        if no:
            self.out.lines.pop()
            with self.out.block("} else {"):
                second = self._side(no, scope, declarations)
        for name in first | second:
            options = [side.get(name, scope.get(name, _UNBOUND)) for side in (first, second)]
            options = [each for each in options if each is not _UNBOUND]
            scope[name] = operators.choose(test, *options) if options[1:] else options[0]
        self.place.scope = scope

    def _side(self, run: Callable[[Scope], object], scope: Scope, above: Line) -> dict[str, Any]:
        inner = Scope(scope)
        with self.uncertainly():
            run(inner)
        changed = {n: value for n, value in inner.items() if value is not scope.get(n, _UNBOUND)}
        return {name: self.carry_out(name, value, above) for name, value in changed.items()}

    @contextmanager
    def uncertainly(self) -> Iterator[None]:
        """Wrap the translation of steps that may run any number of times, including none."""
        place = self.place
        device, was_certain, place.is_certain = place.device, place.is_certain, False
        yield
        place.is_certain = was_certain
        if place.device is not device:
            place.device = CURRENT_DEVICE

    def carry_out(self, name: str, value: Any, above: Line) -> Any:
        """Copy what a block has made into variables that are declared above the block."""

        def keep(leaf: Code) -> Code:
            variable = self.out.name(name)
            above.text += f"[[maybe_unused]] {leaf.type} {variable} = {{}};\n"
            self.out.add(f"{variable} = {leaf.text};")
            return leaf.at(variable)

        return with_leaves(value, keep)

    def attempt(self, first: Callable[[], Result], otherwise: Callable[[], Result]) -> Result:
        """Translate one way, or if that needs a value which it leaves unknown, the other."""
        lines, names, place = len(self.out.lines), set(self.out.names), replace(self.place)
        devices, binding = set(self.devices), self.binding
        try:
            return first()
        except NotKnown:
            del self.out.lines[lines:]
            self.out.names, self.devices, self.binding = names, devices, binding
            vars(self.place).update(vars(place))
        return otherwise()

    def use_device(self, device: int | Code) -> None:
        self.place.device = device
        self.devices.add(device if isinstance(device, int) else None)

    def device_now(self) -> int | Code:
        """The current GPU, as a value that a later change of GPU leaves alone."""
        if self.place.device is CURRENT_DEVICE:
            name = self.out.name("gpu")
            self.out.add(f"[[maybe_unused]] int {name} = {CURRENT_DEVICE.text};")
            return CURRENT_DEVICE.at(name)
        return self.place.device


_UNBOUND = object()


class Arguments(dict[str, Any]):
    """A step's arguments, by the names that plans use."""

    def __init__(self, instruction: Instruction, given: dict[str, Any]) -> None:
        super().__init__(given)
        self.instruction = instruction
        self.step = instruction.step

    def read(self, name: str) -> Any:
        """An argument parsed as the step would, with its default. Run-time values are unchanged."""
        parameter, value = self.step.parameters[name], self.get(name)
        if value is None:
            return None if parameter.required else parameter.default
        return parameter.kind.parse(value) if parameter.kind and is_known(value) else value

    def fixed(self, name: str) -> Any:
        return known(self.read(name), f"a value of {name}")

    def code(self, name: str) -> Code:
        return as_code(self.read(name))
