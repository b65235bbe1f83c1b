"""`--resume` and `--rerun-failed`: which earlier results still stand, and what is left to run.

A good result stands while it is fresh. A failure stands until its case runs again and does not
skip. Whatever ends up with no result is counted in the header as left out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import cached_property, partial
from itertools import chain, product

from planrunner.core.errors import CommandError
from planrunner.core.records import CaseRecord, Run, RunHeader, Status, id_of_test
from planrunner.core.text import count
from planrunner.executor.ledger import Entry, Ledger
from planrunner.executor.staleness import machine_change, stale_tests
from planrunner.plan.cases.suite import Suite

_AFRESH = "To start afresh, leave out --resume and --rerun-failed"


class _Disposition(IntEnum):
    KEPT = auto()
    OUTSIDE_THE_SELECTION = auto()
    VANISHED = auto()
    RETRIED = auto()
    RUN = auto()
    RUN_AS_STALE = auto()
    DROPPED = auto()
    DROPPED_AS_STALE = auto()


_FAILURES = (Entry.BAD, Entry.BAD_AND_DUE)
_STANDING = (_Disposition.KEPT, _Disposition.OUTSIDE_THE_SELECTION, _Disposition.VANISHED)
_RUNNING = (_Disposition.RETRIED, _Disposition.RUN, _Disposition.RUN_AS_STALE)
_NOT_RUN_AGAIN = bytes.maketrans(
    bytes((_Disposition.RUN, _Disposition.RUN_AS_STALE)),
    bytes((_Disposition.DROPPED, _Disposition.DROPPED_AS_STALE)),
)


@dataclass(frozen=True, slots=True)
class ResumeRequest:
    resume: bool = False
    rerun_failed: bool = False
    no_skips: bool = False

    def __bool__(self) -> bool:
        return self.resume or self.rerun_failed

    def disposition(
        self, entry: Entry, is_selected: bool, is_stale: bool, is_suspect: bool
    ) -> _Disposition:
        """Decide what to do with one earlier result.

        `is_suspect` means that its test is run again, to see if a worker still exits badly after
        it.
        """
        if entry in _FAILURES:
            if not is_selected:
                return _Disposition.OUTSIDE_THE_SELECTION
            is_due = self.rerun_failed or is_stale or entry is Entry.BAD_AND_DUE
            return _Disposition.RETRIED if is_due else _Disposition.KEPT
        if is_suspect or (self.no_skips and entry is Entry.SKIPPED):
            return _Disposition.RUN if is_selected else _Disposition.DROPPED
        if is_stale:
            return (
                _Disposition.RUN_AS_STALE
                if is_selected and self.resume
                else _Disposition.DROPPED_AS_STALE
            )
        return _Disposition.KEPT


@dataclass
class Resumption:
    earlier: Run
    header: RunHeader
    """The new journal's header."""
    dispositions: dict[str, bytearray] = field(default_factory=dict)
    """For each case that has results, a `_Disposition` for each round, or 0."""
    standing_exits: list[CaseRecord] = field(default_factory=list)
    retried_exits: list[CaseRecord] = field(default_factory=list)
    rounds_to_fill: int = 0
    """The number of rounds in which a selected case with no result is run."""
    is_postponed: bool = False
    is_renewed: bool = False
    """Whether some result is stale, or some selected case has none."""
    may_soak: bool = False
    _tests_run: set[str] = field(default_factory=set)

    def records(self) -> Iterator[tuple[CaseRecord, bool]]:
        """Yield each earlier result that is kept, and whether this run is to retry it."""
        left = {case_id: dispositions.copy() for case_id, dispositions in self.dispositions.items()}
        for case in chain(self.earlier.cases, self.earlier.retrying):
            if (disposition := _at(left, case.id, case.repetition)) in (
                *_STANDING,
                _Disposition.RETRIED,
            ):
                left[case.id][case.repetition - 1] = 0
                yield case, disposition == _Disposition.RETRIED
        yield from ((error, False) for error in self.standing_exits)
        yield from ((error, True) for error in self.retried_exits)

    def rounds(self, selected: Suite) -> Iterator[int]:
        """Yield the numbers of the rounds that have something to run."""
        if self.is_postponed or not selected:
            return
        ids = [case_id for case_id in selected.ids() if case_id in self.dispositions]
        has_new = len(ids) < len(selected)
        recorded = max((len(self.dispositions[case_id]) for case_id in ids), default=0)
        for number in range(1, max(recorded, self.rounds_to_fill) + 1):
            if (has_new and number <= self.rounds_to_fill) or any(
                self.wants(case_id, number) for case_id in ids
            ):
                yield number

    def wants(self, selected_id: str, repetition: int) -> bool:
        disposition = _at(self.dispositions, selected_id, repetition)
        return disposition in _RUNNING if disposition else repetition <= self.rounds_to_fill

    def judge(self, record: CaseRecord) -> CaseRecord:
        """The record to keep for a new result. A skip does not clear an earlier failure."""
        if record.status is not Status.SKIPPED:
            self._tests_run.add(record.test)
        elif _at(self.dispositions, record.id, record.repetition) == _Disposition.RETRIED:
            failure = self._retried[record.id, record.repetition]
            news = f"\nTried again, it was skipped, which clears no failure: {record.message}"
            return replace(failure, message=str(failure.message).removesuffix(news) + news)
        return record

    def uncleared_exits(self) -> list[CaseRecord]:
        """The bad exits that still stand after the run. Skipped cases do not clear one."""
        return [e for e in self.retried_exits if not self._tests_run.issuperset(e.suspects)]

    @cached_property
    def _retried(self) -> dict[tuple[str, int], CaseRecord]:
        return {(case.id, case.repetition): case for case, is_due in self.records() if is_due}


def _at(dispositions: dict[str, bytearray], case_id: str, repetition: int) -> int:
    rounds = dispositions.get(case_id, b"")
    return rounds[repetition - 1] if repetition <= len(rounds) else 0


def _table(fate_of: Callable[[Entry], _Disposition]) -> bytes:
    """Build a `bytes.translate` table from each `Entry` to its disposition."""
    return bytes.maketrans(bytes(Entry), bytes(map(fate_of, Entry)))


def postpone(ledger: Ledger, now: RunHeader) -> Resumption | None:
    """If a faulty machine has changed, run nothing and keep the earlier results.

    They would all count as stale, and so be lost to the run that follows the repair.
    """
    old = ledger.run.header
    if not (change := machine_change(old, now)):
        return None
    note = (
        f"nothing ran, since {change}; the results and the machine shown are those of run "
        f"{old.run_id}. {_AFRESH}"
    )
    header = replace(old, run_id=now.run_id, planned=old.planned - len(ledger.faults), notes=[note])
    table = _table(
        lambda entry: _Disposition.RETRIED if entry is Entry.BAD_AND_DUE else _Disposition.KEPT
    )
    dispositions = {
        case_id: entries.translate(table) for case_id, entries in ledger.entries.items()
    }
    return Resumption(ledger.run, header, dispositions, ledger.exits, is_postponed=True)


class CarryPlanner:
    def __init__(self, ledger: Ledger, now: RunHeader, request: ResumeRequest) -> None:
        """`now` has the tests of the whole plan."""
        self._ledger, self._old, self._now = ledger, ledger.run.header, now
        self._request = request
        self._stale = stale_tests(self._old, now)
        self._resumption = Resumption(ledger.run, now)
        if request.resume or ledger.is_cut_short or self._old.has_unreached:
            self._resumption.rounds_to_fill = now.repeat
        self._counts: Counter[_Disposition] = Counter()
        self._stale_counts: Counter[tuple[_Disposition, str]] = Counter()
        self._planned: Counter[str] = Counter()
        """The number of records planned for each test."""
        self._left_out = self._added = self._in_part = 0
        self._is_narrowed = False

    def plan(self, whole: Suite, selected: Suite) -> Resumption:
        resumption, request = self._resumption, self._request
        suspects = self._sort_exits(selected)
        for test, cases in whole.marking(selected):
            disposition = partial(request.disposition, is_suspect=test in suspects)
            tables = {
                (chosen, stale): _table(partial(disposition, is_selected=chosen, is_stale=stale))
                for chosen, stale in product((False, True), repeat=2)
            }
            for case_id, is_selected in cases:
                is_stale = test in self._stale or case_id in self._ledger.judged_otherwise
                has_results = case_id in self._ledger.entries
                resumption.is_renewed |= is_stale if has_results else is_selected
                self._is_narrowed |= has_results and not is_selected
                gaps = resumption.rounds_to_fill * is_selected
                self._left_out += not self._settle(case_id, tables[is_selected, is_stale], gaps)
        table = _table(
            lambda entry: _Disposition.VANISHED if entry in _FAILURES else _Disposition.DROPPED
        )
        for case_id in [
            each for each in self._ledger.entries if each not in resumption.dispositions
        ]:
            self._settle(case_id, table, 0)
        if (vanished := self._counts[_Disposition.VANISHED]) and not request.resume:
            raise CommandError(
                f"{count(vanished, 'failure')} of run {self._old.run_id} would be lost, since "
                "these plans have no such case here; give the same plans and flags as then, "
                "or leave out --rerun-failed"
            )
        if self._now.soak_s and self._is_narrowed:
            raise CommandError(
                f"run {self._old.run_id} has results outside this selection, which --duration "
                f"would not cover; give the same selection, or leave out --duration. {_AFRESH}"
            )
        resumption.may_soak = request.resume or not resumption.is_renewed
        resumption.header = self._header()
        return resumption

    def _sort_exits(self, selected: Suite) -> set[str]:
        """Retry each bad exit whose suspect tests are all being rerun, and return those tests."""
        resumption, entries = self._resumption, self._ledger.entries
        if not self._ledger.exits:
            return set()
        recorded = Counter(map(id_of_test, entries))
        chosen = Counter(id_of_test(each) for each in selected.ids() if each in entries)
        due = {test for test in chosen if chosen[test] == recorded[test]}
        if not self._request.rerun_failed:
            due &= self._stale.keys()
        for error in self._ledger.exits:
            is_due = due.issuperset(error.suspects)
            (resumption.retried_exits if is_due else resumption.standing_exits).append(error)
        return {test for error in resumption.retried_exits for test in error.suspects}

    def _settle(self, case_id: str, table: bytes, rounds_to_fill: int) -> int:
        """Decide on one case, and say how many records it will have."""
        test, records = id_of_test(case_id), rounds_to_fill
        if entries := self._ledger.entries.get(case_id):
            dispositions = self._resumption.dispositions[case_id] = entries.translate(table)
            if self._old.soak_s:  # Its rounds were only as many as the time allowed.
                planned = max(self._old.repeat, self._now.repeat)
                dispositions[planned:] = dispositions[planned:].translate(_NOT_RUN_AGAIN)
            records -= min(rounds_to_fill, len(dispositions)) - dispositions.count(
                0, 0, rounds_to_fill
            )
            for disposition in map(_Disposition, set(dispositions) - {0}):
                number = dispositions.count(disposition)
                self._counts[disposition] += number
                records += number * (disposition in _STANDING or disposition in _RUNNING)
                if disposition in (_Disposition.RUN_AS_STALE, _Disposition.DROPPED_AS_STALE):
                    cause = self._stale.get(test, "the expectations for them have changed")
                    self._stale_counts[disposition, cause] += number
        else:
            self._added += bool(records)
        self._planned[test] += records
        self._in_part += 0 < records < max(self._old.repeat, self._now.repeat)
        return records

    def _header(self) -> RunHeader:
        old, now = self._old, self._now
        tests = {test.id: test for test in now.tests}
        tests |= {test.id: test for test in old.tests if test.id not in tests}
        left_out = None if now.left_out is None else self._left_out
        is_same_cut = left_out == old.left_out and not self._added
        return replace(
            now,
            planned=self._planned.total(),
            tests=[test for test in tests.values() if self._planned[test.id]],
            selection=old.selection if is_same_cut else now.selection,
            left_out=left_out,
            has_unreached=left_out != 0 and (self._ledger.is_cut_short or old.has_unreached),
            repeat=max(old.repeat, now.repeat),
            soak_s=now.soak_s or old.soak_s,
            notes=[*now.notes, *self._notes()],
        )

    def _notes(self) -> Iterator[str]:
        counts, old = self._counts, self._old
        kept = sum(counts[disposition] for disposition in _STANDING)
        yield f"{count(kept, 'result')} carried over from run {old.run_id}"
        if kept and old.shuffle not in (None, self._now.shuffle):
            yield f"that run had --shuffle {old.shuffle}"
        if outside := counts[_Disposition.OUTSIDE_THE_SELECTION]:
            yield f"they include {count(outside, 'failure')} outside this selection"
        if vanished := counts[_Disposition.VANISHED]:
            failures = count(vanished, "failure")
            yield f"they include {failures} for which these plans have no case here. {_AFRESH}"
        for (disposition, cause), number in self._stale_counts.items():
            words = "run again" if disposition is _Disposition.RUN_AS_STALE else "left out"
            yield f"{count(number, 'other result')} {words}: {cause}"
        if self._in_part:
            rounds = max(old.repeat, self._now.repeat)
            yield (
                f"rounds are left out for {count(self._in_part, 'case')}; "
                f"to run them, give --resume --repeat {rounds} with no selection"
            )
