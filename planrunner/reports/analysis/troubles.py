"""A host's bad cases, sorted by what is wrong and by the parts that they involve."""

from __future__ import annotations

from collections import Counter
from enum import IntEnum, auto

from planrunner.core.records import CaseRecord, Cause, Status
from planrunner.core.text import shorten
from planrunner.reports.analysis.blame import Clue
from planrunner.reports.analysis.gpus import gpus_in
from planrunner.reports.analysis.merge import Host
from planrunner.reports.wording import first_line


class Urgency(IntEnum):
    """Kinds of trouble, the most urgent first. Each tends to cause those after it."""

    HUNG_GPU = auto()
    WRONG_MACHINE = auto()
    BAD_CASE = auto()
    MISTAKE = auto()
    GAP = auto()
    NONE = auto()


class Troubles:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.worst: CaseRecord | None = None
        """The first of the most urgent bad cases."""
        self.urgency = Urgency.NONE
        self.cases = 0
        """The number of bad cases, apart from those that stand for gaps."""
        self.gpus: Counter[int] = Counter()
        """For each GPU's number, the bad cases that are about it and are not the plan's fault."""
        self.faults: list[CaseRecord] = []
        """How the machine is not as required."""
        self.mistakes = 0
        self.bad_exits = 0
        self.clues: Counter[Clue] = Counter()
        """All the other bad cases."""
        self.messages: dict[Clue, str] = {}
        """The start of each clue's first message."""
        self.statuses: set[Status] = set()
        """The statuses of the bad cases that are neither faults nor gaps."""

    def add(self, bad: CaseRecord) -> None:
        urgency = self._urgency_of(bad)
        if urgency < self.urgency:
            self.worst, self.urgency = bad, urgency
        if urgency is Urgency.GAP:
            return
        self.cases += 1
        if urgency < Urgency.MISTAKE:
            self.gpus.update(part.number for part in gpus_in(bad, self.host))
        if urgency is Urgency.WRONG_MACHINE:
            self.faults.append(bad)
            return
        self.statuses.add(bad.status)
        if urgency is Urgency.MISTAKE:
            self.mistakes += 1
        elif not bad.is_planned:
            self.bad_exits += 1
        else:
            clue = Clue.of(bad, self.host)
            if clue not in self.clues:
                self.messages[clue] = shorten(first_line(bad.message), 240) or bad.status.value
            self.clues[clue] += 1

    def _urgency_of(self, case: CaseRecord) -> Urgency:
        if case.cause is not None:
            return Urgency.HUNG_GPU if case.cause is Cause.HUNG_GPU else Urgency.MISTAKE
        if self.host.is_gap(case):
            return Urgency.GAP
        is_fault = case.is_planned and case.test not in self.host.outlines
        return Urgency.WRONG_MACHINE if is_fault else Urgency.BAD_CASE
