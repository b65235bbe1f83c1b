"""`--duration`: further rounds of the cases, until the time is up."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from planrunner.core.records import CaseRecord, Cause, Status
from planrunner.executor.hung_gpus import was_refused
from planrunner.plan.cases.case import Case


class Soak:
    """Adds rounds until time is up. Each record has the elapsed time, so it survives a kill."""

    def __init__(self, seconds: float | None, restarts: bool = False) -> None:
        """With `restarts`, the earlier run's time does not count, since it ran other cases."""
        self._seconds = seconds or 0.0
        self._restarts = restarts
        self._elapsed = 0.0
        self._origin = 0.0
        self._last_round = 0
        self._idle: set[str] = set()
        """Cases that do no work. Repeating them would only fill the disk."""
        self.extra_cases = 0
        """The number of cases started beyond those that the header plans."""
        self.is_over = not seconds

    def carry(self, record: CaseRecord) -> None:
        if self._restarts:
            record.at_s = 0.0
        self._elapsed = max(self._elapsed, record.at_s)
        self._note(record)

    def stamp(self, record: CaseRecord) -> None:
        if self._seconds:
            self._elapsed = round(time.monotonic() - self._origin, 3)
            if was_refused(record) or (record.cause is Cause.MISTAKE and not record.duration_s):
                self._idle.add(record.id)
        record.at_s = self._elapsed
        self._note(record)

    def _note(self, record: CaseRecord) -> None:
        self._last_round = max(self._last_round, record.repetition)
        if self._seconds and record.status is Status.SKIPPED and record.repetition == 1:
            self._idle.add(record.id)

    def after(
        self, planned: Iterator[Case], round_of: Callable[[int], Iterator[Case]]
    ) -> Iterator[Case]:
        """Yield all the planned cases, however long they take, and then more until time is up."""
        self._origin = time.monotonic() - self._elapsed
        for case in planned:
            self._last_round = max(self._last_round, case.repetition)
            yield case
        while self._elapsed < self._seconds:
            self._last_round += 1
            before = self.extra_cases
            for case in round_of(self._last_round):
                if self._elapsed >= self._seconds:
                    break
                if case.settings and case.id not in self._idle:
                    self.extra_cases += 1
                    yield case
            if self.extra_cases == before:
                break
        self.is_over = True
