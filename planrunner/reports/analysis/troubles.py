"""What is most wrong with a host, and which of its GPUs are involved."""

from __future__ import annotations

from collections import Counter
from enum import IntEnum, auto

from planrunner.core.records import CaseRecord, Cause
from planrunner.reports.analysis.gpus import gpus_in
from planrunner.reports.analysis.merge import Host


class Urgency(IntEnum):
    """The most urgent first. Each tends to cause those after it."""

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
        """The bad ones, apart from those that stand for gaps."""
        self.gpus: Counter[int] = Counter()
        """For each GPU's number, the bad cases that are about it and are not the plan's fault."""

    def add(self, bad: CaseRecord) -> None:
        urgency = self._urgency_of(bad)
        if urgency < self.urgency:
            self.worst, self.urgency = bad, urgency
        self.cases += urgency is not Urgency.GAP
        if urgency < Urgency.MISTAKE:
            self.gpus.update(part.number for part in gpus_in(bad, self.host))

    def _urgency_of(self, case: CaseRecord) -> Urgency:
        if case.cause is not None:
            return Urgency.HUNG_GPU if case.cause is Cause.HUNG_GPU else Urgency.MISTAKE
        if self.host.is_gap(case):
            return Urgency.GAP
        is_fault = case.is_planned and case.test not in self.host.outlines
        return Urgency.WRONG_MACHINE if is_fault else Urgency.BAD_CASE
