"""Finds the tests whose waits alone outlast their timeout, without running them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, PlanMistake, Problem
from planrunner.core.units import Duration
from planrunner.engine.arguments import parse_duration, parse_timeout
from planrunner.engine.program import Block, Instruction, Procedure
from planrunner.expressions import Expression, Scope
from planrunner.expressions.templates import Template, names_in, split_mapping
from planrunner.plan.cases.expansion import Expansion
from planrunner.plan.ids import make_case_id
from planrunner.plan.matrix import Matrix, Row
from planrunner.plan.models import Settings
from planrunner.plan.plan import Plan, Test
from planrunner.steps.control import parse_items

_MOST_PASSES_FOLLOWED = 100
"""A longer loop is estimated from one pass with an unknown item."""


def overruns_without_machine(plan: Plan, timeout: float | None) -> list[Problem]:
    """Find overruns without a machine. `timeout` is --timeout, which overrides every test's."""
    shared = Scope()
    _bind(shared, ((param.name, param.value) for param in plan.params))
    return [
        problem
        for test in plan.tests
        for problem in overrun(test, shared, _rows_anywhere(test.matrix, shared), timeout)
    ]


def overrun(test: Test, shared: Scope, rows: Iterable[Row], timeout: float | None) -> list[Problem]:
    """A warning about the first of these cases that cannot end in time, if there is one."""
    waits = _Waits(shared)
    for row in rows if test.traits.waits else ():
        scope = Scope(shared | row.values)
        _bind(scope, ((let.name, let.value) for let in test.lets))
        least, limit = waits.of(test.steps, Scope(scope)), timeout or _timeout(test, scope)
        if limit and least >= limit and not row.empty_axis and not _is_excused(test, scope):
            case_id = make_case_id(test.id, row.labels)
            remedy = "raise --timeout" if timeout else "give the test a longer `timeout`"
            message = (
                f"{case_id} will time out: its sleeps and timed loops take at least "
                f"{Duration(least)}, and its timeout is {Duration(limit)}; {remedy}"
            )
            return [Problem(test.position, message, is_warning=True)]
        if waits.is_spent:
            break
    return []


def _rows_anywhere(matrix: Matrix, shared: Scope) -> Iterator[Row]:
    """The matrix's rows, without the axes and rules that depend on the machine."""
    known = set(shared)
    axes = []
    for axis in matrix.axes:
        if known.issuperset(names_in(axis.values)):
            known.add(axis.name)
            axes.append(axis)
    inclusions = [
        row._replace(values={n: v for n, v in row.values.items() if known.issuperset(names_in(v))})
        for row in matrix.inclusions
    ]
    if matrix.axes and not axes:
        yield Row({}, ())
    known.update(matrix.names)
    exclusions = [rule for rule in matrix.exclusions if rule.names <= known]
    part = replace(matrix, axes=axes, inclusions=inclusions, exclusions=exclusions)
    with suppress(InvalidInput):  # Whoever expands the whole matrix reports it.
        yield from Expansion(part, shared).rows()


def _timeout(test: Test, scope: Scope) -> float | None:
    if "timeout" not in test.settings.values:
        return Settings.model_validate({}).timeout
    with suppress(PlanMistake):
        return parse_timeout(test.settings.values["timeout"].evaluate(scope))
    return None


def _is_excused(test: Test, scope: Scope) -> bool:
    """Whether the case is skipped, or is expected to hang."""
    hangs = [
        x.condition
        for x in test.xfails
        if str(_known(x.values.get("status"), scope)).lower() == "error"
    ]
    return any(_holds(condition, scope) for condition in [s.condition for s in test.skips] + hangs)


class _Waits:
    """A lower bound on the time that steps take. What cannot be known yet counts as no time."""

    def __init__(self, shared: Scope) -> None:
        self._shared = shared
        self._steps_left = limits.STEPS_ADDED_UP

    @property
    def is_spent(self) -> bool:
        return self._steps_left <= 0

    def of(self, block: Block, scope: Scope) -> float:
        seconds = 0.0
        for instruction in block:
            self._steps_left -= 1
            runs = _holds(instruction.condition, scope)
            if runs and instruction.step.name == "skip":
                break
            if runs:
                seconds += self._of_step(instruction, scope)
            if runs is not False:
                for name in _names_left_unknown(instruction, is_followed=bool(runs)):
                    scope.pop(name, None)
        return seconds

    def _of_step(self, instruction: Instruction, scope: Scope) -> float:
        def given(name: str) -> Any:
            return _known(instruction.arguments.get(name), scope)

        match instruction.step.name:
            case "sleep":
                return _seconds(given("duration"))
            case "timed":
                return self.of(given("steps"), scope)
            case "when":
                return self._of_when(instruction, scope)
            case "repeat" | "parallel" as name:
                passes = self._passes(given("steps"), given("for"), given("in"), scope)
                if name == "parallel":
                    return max((seconds for seconds, _ in passes), default=0.0)
                return max(_seconds(given("duration")), sum(each * n for each, n in passes))
            case "call":
                return self._of_call(given("procedure"), instruction.arguments.get("with"), scope)
            case "let":
                _bind(scope, given("values").items())
        return 0.0

    def _of_when(self, instruction: Instruction, scope: Scope) -> float:
        steps, otherwise = _branches(instruction)
        answers = [
            _holds(each, scope) for each in _known(instruction.arguments["condition"], scope)
        ]
        if False in answers or all(answers):
            return self.of(steps if all(answers) else otherwise, scope)
        least = min(self.of(steps, Scope(scope)), self.of(otherwise, Scope(scope)))
        for name in _names_left_unknown(instruction, is_followed=False):
            scope.pop(name, None)
        return least

    def _passes(
        self, steps: Block, name: str | None, written: object, scope: Scope
    ) -> Iterator[tuple[float, int]]:
        """Yield a pass's seconds and how many passes take that long.

        An unknown list is one item.
        """
        items: Sequence[Any] | None = None
        with suppress(PlanMistake):
            items = parse_items(written)
        left = 1 if items is None else len(items)
        for item in items if name and items and left <= _MOST_PASSES_FOLLOWED else ():
            if self.is_spent:
                break
            left -= 1
            yield self.of(steps, Scope(scope | {str(name): item})), 1
        if left:
            yield self.of(steps, Scope({k: v for k, v in scope.items() if k != name})), left

    def _of_call(self, procedure: Procedure, given: Template | None, scope: Scope) -> float:
        passed = split_mapping(given) if given else {}
        if passed is None:
            return 0.0
        inner = Scope(self._shared)
        _bind(inner, procedure.defaults.items(), seen=self._shared)
        _bind(inner, passed.items(), seen=scope)
        return self.of(procedure.steps, inner)


def _names_left_unknown(instruction: Instruction, is_followed: bool) -> Iterator[str]:
    """The names that a step binds to values known only at run time."""
    if instruction.bind:
        yield instruction.bind
    if not is_followed and instruction.step.name == "let":
        yield from instruction.arguments["values"].evaluate(Scope())
    if not is_followed and instruction.step.shares_scope:
        for inner in chain(*_branches(instruction)):
            yield from _names_left_unknown(inner, is_followed)


def _branches(instruction: Instruction) -> list[Block]:
    return [_known(instruction.arguments.get(key), Scope()) or () for key in ("steps", "else")]


def _bind(scope: Scope, values: Iterable[tuple[str, Template]], seen: Scope | None = None) -> None:
    """Bind each name whose value is known now. The others, and their dependents, are unset."""
    for name, value in values:
        try:
            scope[name] = value.evaluate(scope if seen is None else seen)
        except PlanMistake:
            scope.pop(name, None)


def _known(value: Template | None, scope: Scope) -> Any:
    with suppress(PlanMistake):
        return value.evaluate(scope) if value else None
    return None


def _holds(condition: Expression | None, scope: Scope) -> bool | None:
    with suppress(PlanMistake):
        return condition is None or condition.holds(scope)
    return None


def _seconds(duration: object) -> float:
    with suppress(PlanMistake):
        return parse_duration(duration)
    return 0.0
