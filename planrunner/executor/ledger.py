"""An index of an earlier run's results, at one byte each so that a long soak can resume."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from planrunner.core.errors import CommandError
from planrunner.core.records import CaseRecord, Run, Status
from planrunner.executor.interrupts import Interrupts

_RECORDS_READ_DESPITE_A_SIGNAL = 20_000


class Entry(IntEnum):
    """One result in the ledger. Values start at 1, since 0 means no result."""

    GOOD = auto()
    SKIPPED = auto()
    BAD = auto()
    BAD_AND_DUE = auto()
    """The earlier run set out to try it again, and did not get that far."""


_ENTRIES = {Status.SKIPPED: Entry.SKIPPED, Status.FAILED: Entry.BAD, Status.ERROR: Entry.BAD}


class Ledger:
    def __init__(self, run: Run, has_other_expectations: Callable[[CaseRecord], bool]) -> None:
        self.run = run
        self._has_other_expectations = has_other_expectations
        self.judged_otherwise: set[str] = set()
        """The cases to which other expectations apply now."""
        self.entries: dict[str, bytearray] = {}
        """For each case id, an `Entry` for each round."""
        self.faults: list[CaseRecord] = []
        """The machine's faults."""
        self.exits: list[CaseRecord] = []
        """Workers' bad exits."""
        self._tests = {test.id for test in run.header.tests}
        recorded = sum(self._enter(c, _ENTRIES.get(c.status, Entry.GOOD)) for c in run.cases)
        self.is_cut_short = not run.complete or recorded < run.header.planned
        """Also true on the wrong machine.

        If false, a case with no result was left out on purpose.
        """
        for case in run.retrying:
            if case.is_planned or not run.complete:
                self._enter(case, Entry.BAD_AND_DUE)

    def _enter(self, case: CaseRecord, entry: Entry) -> bool:
        """Add a result. Returns whether it is the case's first in its round."""
        if case.test not in self._tests:
            (self.faults if case.is_planned else self.exits).append(case)
            return False
        if self._has_other_expectations(case):
            self.judged_otherwise.add(case.id)
        rounds = self.entries.setdefault(case.id, bytearray())
        rounds += bytes(max(case.repetition - len(rounds), 0))
        if is_first := not rounds[case.repetition - 1]:
            rounds[case.repetition - 1] = entry
        return is_first


@dataclass(frozen=True, slots=True)
class Heeding:
    """An earlier run's records, read with checks for a signal: a soak's can take minutes."""

    cases: Iterable[CaseRecord]
    interrupts: Interrupts

    def __iter__(self) -> Iterator[CaseRecord]:
        for number, case in enumerate(self.cases):
            if number > _RECORDS_READ_DESPITE_A_SIGNAL and self.interrupts:
                error = CommandError(
                    "interrupted while reading the earlier results, which are kept"
                )
                error.exit_code = self.interrupts.exit_code
                raise error
            yield case
