"""Plans on a machine: every selected case, and whether the machine is the one they expect."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, PlanMistake, Problem
from planrunner.core.machine import Machine
from planrunner.core.partitions import short_cards
from planrunner.core.records import CaseRecord, Failure, Status
from planrunner.core.text import unknown
from planrunner.expressions import Scope
from planrunner.expressions.explain import explain
from planrunner.expressions.inference import members_of
from planrunner.expressions.machine_view import MachineView
from planrunner.expressions.meter import Meter
from planrunner.expressions.templates import names_in
from planrunner.plan.cases.case import BoundTest, Case
from planrunner.plan.cases.expansion import Expansion
from planrunner.plan.cases.inner_tests import Lister
from planrunner.plan.cases.selection import Selection
from planrunner.plan.ids import label, make_case_id, make_test_id
from planrunner.plan.matrix import Matrix, located
from planrunner.plan.plan import Plan, Test, need_gpu


class Suite:
    """The selected cases on a machine. Raises `InvalidInput` if a matrix cannot be expanded."""

    def __init__(
        self,
        plans: list[Plan],
        machine: Machine,
        selection: Selection,
        lister: Lister | None = None,
    ) -> None:
        selection.check_against(plans)
        self._selection = selection
        self.lister = lister or Lister()
        self._gpus = machine.gpus
        view = MachineView(machine)
        self._plans = [(plan, _with_params(plan, Scope(machine=view))) for plan in plans]
        self._counts: dict[BoundTest, int] = {}
        self.warnings = {warning for plan in plans for warning in plan.warnings}
        self._candidates = [
            BoundTest(plan, test, shared, machine, self.lister)
            for plan, shared in self._plans
            for test in plan.tests
            if selection.admits_test(test)
        ]
        _check_total((bound.test, bound.expansion) for bound in self._candidates)
        for bound in self._candidates:
            if selected := sum(1 for _ in bound.selected(selection)):
                self._counts[bound] = selected
            self.warnings.update(bound.expansion.warnings() if bound.expansion else ())
        self.tests = list(self._counts)

    def __len__(self) -> int:
        return sum(self._counts.values())

    def ids(self) -> Iterator[str]:
        for bound in self.tests:
            yield from self._ids_of(bound)

    def marking(self, part: "Suite") -> Iterator[tuple[str, Iterator[tuple[str, bool]]]]:
        """Each test's id, with its cases' ids and whether a narrower suite has them too."""
        narrower = {bound.test.id: bound for bound in part.tests}
        for bound in self.tests:
            own = narrower.get(bound.test.id)
            chosen = part._ids_of(own) if own else iter(())
            yield bound.test.id, _marked(self._ids_of(bound), chosen)

    def _ids_of(self, bound: BoundTest) -> Iterator[str]:
        return (case_id for case_id, _, _ in bound.selected(self._selection))

    def cases(self, repetition: int = 1) -> Iterator[Case]:
        for bound in self.tests:
            yield from bound.cases(self._selection, repetition)

    def shuffled(self, repetition: int, seed: int) -> Iterator[Case]:
        """Order the cases by a hash of each id, so that any subset keeps the same order."""
        every = [(bound, each) for bound in self.tests for each in bound.selected(self._selection)]
        every.sort(key=lambda pair: sha256(f"{seed} {repetition} {pair[1][0]}".encode()).digest())
        return (bound.case(*chosen, repetition) for bound, chosen in every)

    def labels(self, bound: BoundTest) -> dict[str, list[str]]:
        """Each axis's labels, in the plan's order."""
        pairs = (pair for _, row, _ in bound.selected(self._selection) for pair in row.labels)
        labels: dict[str, list[str]] = {}
        for axis, _, text in (pair.partition("=") for pair in dict.fromkeys(pairs)):
            labels.setdefault(axis, []).append(text)
        return labels

    @cached_property
    def needs_gpu(self) -> bool:
        return need_gpu((plan for plan, _ in self._plans), (bound.test for bound in self.tests))

    def idle_criteria(self) -> list[str]:
        """Report each id and tag that matches nothing, which one that matches would hide."""
        selection = self._selection
        tags = {tag for plan, _ in self._plans for test in plan.tests for tag in test.tags}
        named_by = {"--tag": selection.tags, "--exclude-tag": selection.excluded_tags}
        remarks = [
            f"{flag}: {unknown('tag', tag, tags)}"
            for flag, given in named_by.items()
            for tag in given
            if tag not in tags
        ]
        if selection.ids:
            named = Selection(ids=selection.ids)
            known = {each for bound in self._candidates for each, _, _ in bound.selected(named)}
            idle = (
                selection.ids - known - {test.id for plan, _ in self._plans for test in plan.tests}
            )
            remarks += (
                f"--case {each} is not among these cases; see `planrunner list`"
                for each in sorted(idle)
            )
        return remarks if remarks or self else ["no case was selected"]

    def unmet_expectations(self) -> list[CaseRecord]:
        """A failed case for each false `expect_machine`, whatever was selected."""
        records = {}
        for plan, shared in self._plans:
            for condition, position in plan.expect_machine:
                try:
                    if condition.holds(shared):
                        continue
                    why = explain(condition, shared)
                    text, failure = (
                        why.text,
                        Failure(None, position.line, None, why.expected, why.actual),
                    )
                except PlanMistake as mistake:
                    # Such as `machine.gpu(7).node == 2`, on a machine that has lost a GPU.
                    text, failure = str(mistake), Failure(line=position.line)
                test_id = make_test_id(plan.name, "expect_machine")
                case_id = make_case_id(test_id, [label(condition.source)])
                message = f"the machine is not as {plan.path}:{position.line} expects: {text}"
                if "gpus" in members_of(condition, "machine"):
                    message = "; ".join([*short_cards(self._gpus), message])
                records[case_id] = CaseRecord(case_id, Status.FAILED, {}, message, failure=failure)
        return list(records.values())


def _marked(ids: Iterator[str], chosen: Iterator[str]) -> Iterator[tuple[str, bool]]:
    """Pair each id with whether it is in `chosen`. Both are streamed in the plan's order."""
    upcoming = next(chosen, None)
    for case_id in ids:
        yield case_id, case_id == upcoming
        if case_id == upcoming:
            upcoming = next(chosen, None)


def _with_params(plan: Plan, scope: Scope) -> Scope:
    """Add the params to a scope. Those that need `machine` are left out if it is absent."""
    meter = Meter(limits.HELD_ITEMS)
    for param in plan.params:
        if scope.keys() >= set(names_in(param.value)):
            with located(param.position):
                scope[param.name] = param.checked(meter.weigh(param.value.evaluate(scope)))
    return scope


def _check_total(expansions: Iterable[tuple[Test, Expansion | None]]) -> None:
    total = 0
    for test, expansion in expansions:
        total += expansion.size if expansion else 1
        if total > limits.CASES:
            message = f"with this test there are more than {limits.CASES:,} cases"
            raise InvalidInput.at(test.position, f"{message}; run fewer at once")


def check_without_machine(plan: Plan) -> list[Problem]:
    """Expand each matrix that is the same on every machine, and return the problems found."""
    problems, expansions = set(plan.warnings), []
    with _collecting(problems):
        scope = _with_params(plan, Scope())
        for test in plan.tests:
            if not test.suite and _outside_names(test.matrix) <= scope.keys():
                with _collecting(problems):
                    expansions.append((test, Expansion(test.matrix, scope)))
        _check_total(expansions)
        for _, expansion in expansions:
            with _collecting(problems):
                deque(expansion.rows(), maxlen=0)
                problems.update(expansion.warnings())
    return sorted(problems)


@contextmanager
def _collecting(problems: set[Problem]) -> Iterator[None]:
    try:
        yield
    except InvalidInput as invalid:
        problems.update(invalid.problems)


def _outside_names(matrix: Matrix) -> set[str]:
    names = {
        name for axis in matrix.axes for name in set(names_in(axis.values)) - {*axis.depends_on}
    }
    names.update(
        name for row in matrix.inclusions for v in row.values.values() for name in names_in(v)
    )
    for exclusion in matrix.exclusions:
        names.update(exclusion.names - exclusion.axes)
    return names
