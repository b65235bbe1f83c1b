"""A case on its way through the supervisor, and the rules that give its final status."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from planrunner.core.records import Attempt, CaseRecord, Status
from planrunner.engine.findings import Finding
from planrunner.executor.processes import Environment
from planrunner.plan.cases.case import Case
from planrunner.plan.models import Settings


@dataclass(slots=True, eq=False)
class Job:
    case: Case
    settings: Settings
    env: Environment
    timeout: float
    failures: list[CaseRecord] = field(default_factory=list)
    """The records of earlier failed attempts."""

    @property
    def is_isolated(self) -> bool:
        return self.settings.isolation == "process"

    def conclude(self, last: CaseRecord) -> CaseRecord:
        """Merge all the attempts into the job's final record."""
        if self.failures and last.status is Status.SKIPPED:
            last = self.failures.pop()  # A skip does not clear an earlier failure.
        last.attempts = [Attempt(each.status, each.message) for each in self.failures]
        return last


class Outcome(NamedTuple):
    """How one try of a job ended."""

    job: Job
    record: CaseRecord
    findings: list[Finding]
    """Empty unless the record is bad."""
