"""Expands one test into its cases on one machine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from planrunner.core.errors import PlanMistake, Position, Problem
from planrunner.core.expectations import Expectation
from planrunner.core.idlist import name_ids
from planrunner.core.machine import Machine
from planrunner.core.records import CaseRecord, Failure, Status
from planrunner.core.values import to_json
from planrunner.expressions import Expression, Scope
from planrunner.expressions.templates import Literal
from planrunner.plan.cases.coverage import Labels, thinned
from planrunner.plan.cases.expansion import Expansion
from planrunner.plan.cases.inner_tests import InnerTests, Lister
from planrunner.plan.cases.overruns import overrun
from planrunner.plan.cases.requirements import unmet
from planrunner.plan.cases.selection import Selection
from planrunner.plan.ids import make_case_id
from planrunner.plan.matrix import Axis, Row, located
from planrunner.plan.models import Settings, Xfail
from planrunner.plan.plan import Plan, Test


@dataclass(slots=True)
class Case:
    test: BoundTest
    id: str
    row: dict[str, Any]
    names: dict[str, Any] = field(default_factory=dict)
    """The row, and what `let` adds to it."""
    settings: Settings | None = None
    """None if the case is decided without running it. Then `verdict` says how."""
    verdict: CaseRecord | None = None
    xfails: list[Xfail] = field(default_factory=list)
    repetition: int = 1
    expectations: Sequence[Expectation] = ()

    @property
    def may_fail(self) -> bool:
        return bool(self.xfails or self.expectations)

    def record(self, status: Status, message: str = "") -> CaseRecord:
        return CaseRecord(self.id, status, to_json(self.row), message, repetition=self.repetition)


class BoundTest:
    """A test on a machine. Creating it raises `InvalidInput` if its matrix cannot be expanded."""

    def __init__(
        self, plan: Plan, test: Test, shared: Scope, machine: Machine, lister: Lister
    ) -> None:
        self.plan = plan
        self.test = test
        self.shared = shared
        """The plan's params, and `machine`."""
        self._machine = machine
        with located(test.requires.position if test.requires else test.position):
            requires = test.requires.resolve(shared) if test.requires else None
        self._unmet = unmet(requires, test.traits.uses_gpu, machine)
        self.inner_tests = InnerTests(test.suite, lister) if test.suite else None
        self._matrix = self.inner_tests.added_to(test.matrix) if self.inner_tests else test.matrix
        self.expansion = None if self._unmet else Expansion(self._matrix, shared)
        self._thinned: dict[str, set[Labels]] = {}
        is_fixed = all(isinstance(value, Literal) for value in test.settings.values.values())
        self._fixed_settings = test.settings.resolve(shared) if is_fixed else None

    def selected(self, selection: Selection) -> Iterator[tuple[str, Row, str | None]]:
        """Yield each selected case's id and row, and a skip reason if an axis is empty here."""
        kept = self._kept_by(selection.coverage)
        for row, reason in self._rows():
            if not (kept is None or reason or row.labels in kept):
                continue
            case_id = make_case_id(self.test.id, row.labels)
            if selection.admits_id(self.test, case_id) and (
                not selection.conditions
                or selection.admits_values(self.best_effort_scope(row), self.test.lets)
            ):
                yield case_id, row, reason

    def overrun(self, selection: Selection, timeout: float | None) -> list[Problem]:
        rows = (row for _, row, reason in self.selected(selection) if not reason)
        return overrun(self.test, self.shared, rows, timeout)

    def _kept_by(self, coverage: str | None) -> set[Labels] | None:
        if not (coverage and self.expansion):
            return None
        if coverage not in self._thinned:
            self._thinned[coverage] = thinned(self._matrix, self.shared, coverage, self._is_skipped)
        return self._thinned[coverage]

    def _is_skipped(self, row: Row) -> bool:
        verdict = self.case("", row, None, 1).verdict
        return verdict is not None and verdict.status is Status.SKIPPED

    def _rows(self) -> Iterator[tuple[Row, str | None]]:
        any_rows = False
        for row in self.expansion.rows() if self.expansion else ():
            any_rows = True
            yield row, _why_empty(row.empty_axis) if row.empty_axis else None
        if not any_rows:
            yield Row({}, ()), self._unmet or "every row of the matrix is excluded on this machine"

    def best_effort_scope(self, row: Row) -> Scope:
        """A row's scope for conditions from outside the plan, omitting any `let` that fails."""
        scope = Scope(self.shared | row.values)
        for let in self.test.lets:
            try:
                scope[let.name] = let.value.evaluate(scope)
            except PlanMistake:
                break
        return scope

    def cases(self, selection: Selection, repetition: int) -> Iterator[Case]:
        return (self.case(*chosen, repetition) for chosen in self.selected(selection))

    def case(self, case_id: str, row: Row, reason: str | None, repetition: int) -> Case:
        case = Case(self, case_id, row.values, repetition=repetition)
        if reason:
            case.verdict = case.record(Status.SKIPPED, reason)
        else:
            self._prepare(case)
        return case

    def _prepare(self, case: Case) -> None:
        """Evaluate the case's keys. A mistake is this case's error, as it may depend on the row."""
        test, scope = self.test, Scope(self.shared | case.row)
        case.names = dict(case.row)
        where: Position = test.position
        try:
            for let in test.lets:
                where = let.position
                scope[let.name] = case.names[let.name] = let.value.evaluate(scope)
            for skip in test.skips:
                where = skip.position
                if skip.applies(scope):
                    case.verdict = case.record(Status.SKIPPED, skip.resolve(scope).reason)
                    return
            for xfail in test.xfails:
                where = xfail.position
                case.xfails += [xfail.resolve(scope)] if xfail.applies(scope) else []
            where = test.position
            case.settings = self._checked(self._fixed_settings or test.settings.resolve(scope))
        except PlanMistake as mistake:
            case.verdict = case.record(Status.ERROR, str(mistake))
            case.verdict.failure = Failure(line=where.line)

    def _checked(self, settings: Settings) -> Settings:
        present = range(len(self._machine.gpus))
        if missing := set(settings.visible_gpus or ()).difference(present):
            raise PlanMistake(
                f"visible_gpus names {name_ids('GPU', missing)}, and this process has "
                f"{name_ids('GPU', present)}; add `requires: {{gpus: {max(missing) + 1}}}`"
            )
        seen = present if settings.visible_gpus is None else range(len(set(settings.visible_gpus)))
        if settings.device is not None and settings.device not in seen:
            raise PlanMistake(
                f"device is {settings.device}, and the worker sees {name_ids('GPU', seen)}"
                + ("" if seen is present else "; visible_gpus numbers them afresh from 0")
            )
        return settings


def _why_empty(axis: Axis) -> str:
    source = f" (${axis.values.source})" if isinstance(axis.values, Expression) else ""
    return f"the axis {axis.name}{source} has no values on this machine"
