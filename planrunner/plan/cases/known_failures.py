"""Which expectations apply to which cases on this machine."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import NamedTuple

from planrunner.core.errors import PlanMistake
from planrunner.core.expectations import Expectation, Sighting
from planrunner.core.globs import IdIndex
from planrunner.core.records import CaseRecord, Status, id_of_test
from planrunner.core.text import unknown
from planrunner.expressions import Scope
from planrunner.plan.cases.case import BoundTest, Case
from planrunner.plan.cases.selection import Selection
from planrunner.plan.expectations import Entry
from planrunner.plan.matrix import Row

_IDS_AT_ONCE = 8192


class _Candidate(NamedTuple):
    """An entry that may apply to some of a test's cases."""

    entry: Entry
    is_for_all: bool
    """Its glob matches the test's id."""
    reads: set[str]
    """The axes and `let` values in its condition."""
    answers: dict[tuple[str, ...], bool]


class KnownFailures:
    def __init__(self, entries: Sequence[Entry] = (), tests: Sequence[BoundTest] = ()) -> None:
        """Match entries against every case of these tests, whatever the selection and shard."""
        self._entries = entries
        self._by_id: dict[str, list[Expectation]] = {}
        """By the id of a case, or of a test if they apply to all of its cases."""
        self._ruled_out: set[str] = set()
        self._problems: dict[str, str] = {}
        self._examples: dict[str, str] = {}
        """For an entry that names a test and some axes, one of that test's ids."""
        for bound in tests:
            self._match(bound)

    def outline(self) -> list[Expectation]:
        """Every entry, with what became of it, for the journal."""
        applied = {each.key for own in self._by_id.values() for each in own}
        return [
            replace(written, applies=True)
            if written.key in applied
            else replace(written, complaint=self._complaint(written.key))
            for written, _, _ in self._entries
        ]

    def _complaint(self, key: str) -> str:
        """Why an entry matched nothing. Empty if its `if` is false, as on another machine."""
        if key in self._ruled_out:
            return ""
        if key in self._problems:
            return f"its condition cannot be worked out: {self._problems[key]}"
        example = self._examples.get(key)
        return "no case has such an id" + (f"; this test's look like {example}" if example else "")

    def apply(self, case: Case) -> Case:
        case.expectations = self._of(case.id)
        skip = next((each for each in case.expectations if each.expect == "skip"), None)
        if skip and not (case.verdict and case.verdict.status is Status.SKIPPED):
            case.settings, case.verdict = None, case.record(Status.SKIPPED, skip.reason)
            case.verdict.expectations[skip.key] = Sighting.MET
        return case

    def stamp(self, record: CaseRecord) -> None:
        """Record what the case was judged by, so that a later run can tell if that has changed."""
        for each in self._of(record.id):
            record.expectations.setdefault(each.key, Sighting.NEITHER)

    def have_changed(self, record: CaseRecord) -> bool:
        return record.expectations.keys() != {each.key for each in self._of(record.id)}

    def _of(self, case_id: str) -> list[Expectation]:
        if not self._by_id:
            return []
        own, test = self._by_id.get(case_id, []), id_of_test(case_id)
        return own if test == case_id else [*own, *self._by_id.get(test, ())]

    def _match(self, bound: BoundTest) -> None:
        test_id = bound.test.id
        own_names = {*bound.test.matrix.names, *(let.name for let in bound.test.lets)}
        by_case = []
        for entry in self._entries:
            is_for_all = entry.glob.matches(test_id)
            if not (is_for_all or entry.glob.may_match_in(test_id)):
                continue
            reads = own_names.intersection(entry.condition.names if entry.condition else ())
            if not (reads or self._holds(entry, bound.shared, own_names)):
                continue
            if is_for_all and not reads:
                self._by_id.setdefault(test_id, []).append(entry.written)
            else:
                by_case.append(_Candidate(entry, is_for_all, reads, {}))
        every = bound.selected(Selection())
        while by_case and (cases := list(islice(every, _IDS_AT_ONCE))):
            index = IdIndex([case_id for case_id, _, _ in cases])
            for each in by_case:
                if each.entry.glob.text.startswith(f"{test_id}["):
                    self._examples.setdefault(each.entry.written.key, cases[0][0])
                for place in range(len(cases)) if each.is_for_all else index.find(each.entry.glob):
                    case_id, row, _ = cases[place]
                    if not each.reads or self._holds_for(each, bound, row):
                        self._by_id.setdefault(case_id, []).append(each.entry.written)

    def _holds_for(self, candidate: _Candidate, bound: BoundTest, row: Row) -> bool:
        """Whether the condition holds for a row, cached by the axes that it reads."""
        entry, _, reads, answers = candidate
        labels = row.labels
        if row.values.keys() >= reads:  # A `let` may depend on any axis.
            labels = tuple(compress(labels, map(reads.__contains__, row.values)))
        if labels not in answers:
            answers[labels] = self._holds(entry, bound.best_effort_scope(row))
        return answers[labels]

    def _holds(self, entry: Entry, scope: Scope, others: Iterable[str] = ()) -> bool:
        """Whether the condition holds. One that cannot be evaluated is false, and is reported."""
        written, _, condition = entry
        if condition is None:
            return True
        if not condition.names <= scope.keys():
            if written.key not in self._problems:
                stranger = min(condition.names - scope.keys())
                self._problems[written.key] = unknown("name", stranger, {*scope, *others})
            return False
        try:
            if condition.holds(scope):
                return True
            self._ruled_out.add(written.key)
        except PlanMistake as mistake:
            self._problems.setdefault(written.key, str(mistake))
        return False
