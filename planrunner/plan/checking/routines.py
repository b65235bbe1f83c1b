"""Checks lists of steps, and turns them into instructions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.core.records import StepOutline
from planrunner.core.text import shorten, unknown
from planrunner.core.values import describe
from planrunner.engine.arguments import parse_statuses
from planrunner.engine.handles import Handle
from planrunner.engine.kinds import Form
from planrunner.engine.program import Block, Instruction, Procedure, flatten
from planrunner.engine.spawning import HANDLES_STAY
from planrunner.engine.step import Parameter, Step
from planrunner.expressions.templates import Literal, Template
from planrunner.plan.checking import dataflow, hints
from planrunner.plan.checking.bindings import Bindings, check_dollar
from planrunner.plan.checking.checker import BROKEN, Checker
from planrunner.plan.checking.names import Feed, Names, Symbol, joined
from planrunner.plan.checking.native import check_native
from planrunner.plan.checking.step_syntax import arguments_of, find_step
from planrunner.plan.yaml import Node
from planrunner.steps.registry import STEP_OPTIONS

_LONGEST_OUTLINE = 300


@dataclass(slots=True)
class Traits:
    """What a list of steps does, with all that it calls."""

    size: int = 0
    depth: int = 0
    call_depth: int = 0
    uses_gpu: bool = False
    reads_gpu_facts: bool = False
    checks: bool = False
    starts_processes: bool = False
    waits: bool = False
    """It sleeps, or loops for a time."""
    procedures: set[str] = field(default_factory=set)

    def absorb(self, callee: Traits, at_depth: int) -> None:
        self.size += callee.size
        self.depth = max(self.depth, at_depth + 1 + callee.depth)
        self.call_depth = max(self.call_depth, 1 + callee.call_depth)
        self.uses_gpu |= callee.uses_gpu
        self.reads_gpu_facts |= callee.reads_gpu_facts
        self.checks |= callee.checks
        self.starts_processes |= callee.starts_processes
        self.waits |= callee.waits
        self.procedures |= callee.procedures


class Callee(NamedTuple):
    procedure: Procedure
    params: Names
    traits: Traits


class _Site(NamedTuple):
    """The context in which a step is checked."""

    names: Names
    depth: int = 0
    guarded: bool = False
    """The step is under an `if`, which may keep some values from reaching it."""


class RoutineBuilder:
    """Builds one test's steps, or one procedure's."""

    def __init__(
        self,
        checker: Checker,
        find_callee: Callable[[Node], Callee | None],
        shared: Names,
        imported_file: str = "",
    ) -> None:
        """`shared` has the plan's params and `machine`."""
        self._imported_file = imported_file
        self._folder = Path(imported_file).absolute().parent if imported_file else None
        self._shared = shared
        self._checker = checker
        self._find_callee = find_callee
        self.outline: list[StepOutline | Procedure] = []
        self.traits = Traits()

    def build(self, steps: Node | None, names: Names) -> Block:
        """Check a list of steps and return their instructions. `names` gains what they bind."""
        if steps is None or not steps.items:
            return ()
        block = self._block(steps, _Site(names))
        if self.traits.depth > limits.NESTING:
            message = f"with their calls, these steps nest deeper than {limits.NESTING} levels"
            self._checker.stop(steps, message)
        return block

    def _block(self, steps: Node, site: _Site) -> Block:
        if not steps.items:
            self._checker.error(steps, f"expected a list of steps, not {describe(steps.data())}")
        block = []
        for done, item in enumerate(steps.items, start=1):
            if instruction := self._instruction(item, site):
                block.append(instruction)
            if self.traits.size + len(steps.items) - done > limits.STEPS_PER_TEST:
                limit = f"{limits.STEPS_PER_TEST:,} steps, counting each call's; use `repeat`"
                self._checker.stop(steps, f"these come to more than {limit}")
        return tuple(block)

    def _instruction(self, item: Node, site: _Site) -> Instruction | None:
        options, found = item.entries, find_step(self._checker, item)
        if found is None:
            self._bind(options.get("as"), None, site.names)
            return None
        step, written, position = found
        label = self._checker.label(options["label"], site.names) if "label" in options else ""
        offset = self._add_line(
            StepOutline(
                step.name,
                _arguments_as_written(step, written),
                position.line,
                site.depth,
                label if isinstance(label, str) else "",
                self._imported_file,
                {key: _as_written(node) for key, node in options.items() if key in STEP_OPTIONS},
            )
        )
        condition = None
        if "if" in options:
            condition = self._checker.condition(options["if"], site.names)
            site = _Site(site.names, site.depth, guarded=True)
        statuses = self._statuses(step, options.get("expect_status"), site)
        given = arguments_of(self._checker, step, written, position)
        arguments = self._arguments(step, given, site)
        known = {name: arg.value for name, arg in arguments.items() if isinstance(arg, Literal)}
        self.traits.uses_gpu |= step.needs_gpu(known)
        self.traits.uses_gpu |= step.name == "spawn" and "visible_gpus" in arguments
        self.traits.reads_gpu_facts |= step.name == "gpu.health"
        self.traits.checks |= step.is_check or statuses is not None
        self.traits.starts_processes |= step.name == "exec" or not step.is_built_in
        self.traits.waits |= step.is_built_in and "duration" in arguments
        if "as" in written.entries.keys() - given.entries.keys():  # Misplaced, and reported.
            self._bind(written.entries["as"], None, site.names)
        bind = self._bind(options.get("as"), step, site.names)
        built = Instruction(step, arguments, offset, bind, condition, statuses, label, self._folder)
        if step.name == "repeat" and known.get("native", "native" in arguments):
            self.traits.starts_processes = True  # the compiler
            check_native(self._checker, built, given, list(flatten(self.outline)))
        return built

    def _add_line(self, line: StepOutline) -> int:
        self.outline.append(line)
        self.traits.depth = max(self.traits.depth, line.depth)
        self.traits.size += 1
        return self.traits.size - 1

    def _bind(self, name: Node | None, step: Step | None, names: Names) -> str | None:
        if name is None:
            return None
        if not self._checker.name(name.data(), name):
            names[hints.intended_name(name.typed)] = Symbol()  # Or each use would be an error too.
            return None
        if step and step.result is type(None):
            self._checker.error(name, f"{step.name} gives no result for `as` to keep")
        # A name bound again, perhaps under an `if`, could hold either kind.
        known = step and isinstance(step.result, type) and name.value not in names
        names[name.value] = Symbol(step.result if step and known else None)
        return str(name.value)

    def _statuses(self, step: Step, node: Node | None, site: _Site) -> Template | None:
        if node is None:
            return None
        statuses = self._checker.template(node, site.names)
        try:
            if not step.has_status:
                raise PlanMistake(f"{step.name} has no status; put this beside a step that does")
            if isinstance(statuses, Literal):
                parse_statuses(statuses.value)
        except PlanMistake as mistake:
            self._checker.error(node, f"expect_status: {mistake}")
        return statuses

    def _arguments(self, step: Step, given: Node, site: _Site) -> dict[str, Template]:
        if step.name == "when":
            return self._branches(step, given, site)
        inner_names = site.names if step.shares_scope else dict(site.names)
        if step.name == "spawn":
            inner_names = self._names_in_spawn(given.entries.get("with"), site.names)
        inner = _Site(inner_names, site.depth + 1, site.guarded)
        arguments = {
            name: self._argument(step, parameter, given, site, inner)
            for name, parameter in step.parameters.items()
            if name in given.entries
        }
        known = {name: arg.value for name, arg in arguments.items() if isinstance(arg, Literal)}
        self._checker.values(step.model, given, known, site.names)
        return arguments

    def _branches(self, step: Step, given: Node, site: _Site) -> dict[str, Template]:
        """Check a `when`. Neither branch sees the other's names, and later steps see both."""
        arguments, scopes = {}, []
        for key in (key for key in step.parameters if key in given.entries):
            if key == "else":
                line = given.key_positions[key].line
                self._add_line(StepOutline(key, "", line, site.depth, file=self._imported_file))
            inner = _Site(dict(site.names), site.depth + 1, guarded=True)
            arguments[key] = self._argument(step, step.parameters[key], given, site, inner)
            scopes.append(inner.names)
        site.names.update(joined(scopes))
        return arguments

    def _names_in_spawn(self, given: Node | None, outer: Names) -> Names:
        names = dict(outer)
        for name, symbol in outer.items():
            if symbol is not self._shared.get(name):
                remedy = f"give the spawn `with: {{{name}: ${name}}}`"
                names[name] = Symbol(out_of_reach=f"it is in the first process; {remedy}")
        if given is None:
            return names
        if not isinstance(given.value, dict):
            self._checker.error(given, "with: expected names and values, as in {size: $size}")
        for name, node in given.entries.items():
            check_dollar(self._checker, name, node, outer)
            source = outer.get(node.typed[1:]) if node.typed.startswith("$") else None
            if source and source.kind and issubclass(source.kind, Handle):
                self._checker.error(node, f"with: {HANDLES_STAY}")
            if self._checker.name(name, given.key_positions[name]):
                names[name] = Symbol()
        return names

    def _argument(
        self, step: Step, parameter: Parameter, given: Node, site: _Site, inner: _Site
    ) -> Template:
        node = given.entries[parameter.name]
        match parameter.form:
            case Form.STEPS:
                return Literal(self._block(node, inner))
            case Form.NAME:
                inner.names[hints.intended_name(node.typed)] = Symbol()
                return Literal(node.data())
            case Form.DEFERRED:
                return Literal(result_template(self._checker, node, inner.names))
            case Form.CONDITIONS:
                if not node.one_or_many:
                    self._checker.error(node, "an empty list of conditions could not fail")
                return Literal([self._checker.condition(n, site.names) for n in node.one_or_many])
            case Form.FORMULA:
                return self._checker.formula(node, site.names)
            case Form.BINDINGS:
                return Literal(Bindings(self._checker, node, site.names).values)
            case Form.PROCEDURE:
                return self._call(node, given.entries.get("with"), site)
        value = self._checker.template(node, site.names, as_text=parameter.form is Form.TEXT)
        if not site.guarded and not isinstance(value, Literal):
            feed = Feed(step.model, parameter.name, parameter.kind.words if parameter.kind else ())
            dataflow.follow(self._checker, node, value, {feed}, site.names)
        return value

    def _call(self, name: Node, given: Node | None, site: _Site) -> Template:
        callee = self._find_callee(name)
        if callee is None:
            return BROKEN
        self.outline.append(callee.procedure)
        self.traits.absorb(callee.traits, site.depth)
        self.traits.procedures.add(callee.procedure.name)
        passed, names = given.entries if given else {}, site.names
        for key, node in passed.items():
            if given and key not in callee.params:
                complaint = unknown("param", key, callee.params)
                self._checker.error(given.key_positions[key], f"{name.typed} has an {complaint}")
                continue
            fed = set() if site.guarded else callee.params[key].onward_feeds
            dataflow.follow(self._checker, node, self._checker.template(node, names), fed, names)
            check_dollar(self._checker, key, node, names)
        missing = callee.params.keys() - passed.keys() - callee.procedure.defaults.keys()
        if missing and passed.keys() <= callee.params.keys():
            self._checker.error(
                name, f"{name.typed} needs `with` to give {', '.join(sorted(missing))}"
            )
        return Literal(callee.procedure)


def _as_written(node: Node) -> str:
    return shorten(node.flow_text(), _LONGEST_OUTLINE)


def _arguments_as_written(step: Step, written: Node) -> str:
    """A step's arguments as text, without nested steps, which have their own outline lines."""
    if any(parameter.form is Form.STEPS for parameter in step.parameters.values()):
        rest = written.only(written.entries.keys() - {"steps", "else"})
        written = Node(rest.value or None, written.position)
    return _as_written(written)


def result_template(checker: Checker, node: Node, names: Names) -> Template:
    if not node.quoted and (text := hints.name_in(node.data(), names)):
        checker.error(node, f"result: {hints.forgotten_dollar(text)}")
    return checker.template(node, names)
