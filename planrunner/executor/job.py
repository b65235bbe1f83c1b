"""A case on its way through the supervisor, and the rules that give its final status."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from planrunner.core.records import Attempt, CaseRecord, Status
from planrunner.engine.findings import Finding, fill_in
from planrunner.executor.processes import Environment
from planrunner.plan.cases.case import Case
from planrunner.plan.models import Settings, Xfail


@dataclass(slots=True, eq=False)
class Job:
    case: Case
    settings: Settings
    env: Environment
    timeout: float
    failures: list[CaseRecord] = field(default_factory=list)
    """Earlier tries."""

    @property
    def is_isolated(self) -> bool:
        return self.settings.isolation == "process"

    def conclude(self, last: CaseRecord) -> CaseRecord:
        """The record of all the tries."""
        if self.failures and last.status is Status.SKIPPED:
            last = self.failures.pop()  # A skip clears nothing.
        last.attempts = [Attempt(each.status, each.message) for each in self.failures]
        return last


class Outcome(NamedTuple):
    """How one try of a job ended."""

    job: Job
    record: CaseRecord
    findings: list[Finding]
    """Empty unless the record is bad."""


def apply_xfail(record: CaseRecord, findings: list[Finding], xfails: list[Xfail]) -> None:
    """A case is xfailed only if each thing that went wrong in it was expected."""
    if not xfails or record.status is Status.SKIPPED:
        return
    if record.status is Status.PASSED:
        record.status = Status.FAILED
        record.message = f"passed, though marked xfail ({xfails[0].reason}); remove the mark"
        return
    marks = [next((x for x in xfails if _is_known(each, x)), None) for each in findings]
    reasons = "; ".join(dict.fromkeys(mark.reason for mark in marks if mark))
    if all(marks):
        record.status = Status.XFAILED
        record.message = f"{reasons}\n{record.message}"
    elif any(marks):
        pairs = list(zip(findings, marks, strict=True))
        fill_in(record, [each for each, mark in pairs if not mark])
        expected = next(each for each, mark in pairs if mark)
        record.message += f"\nThat is besides the failure that xfail expects ({reasons}):"
        record.message += f"\n{expected.message}"
    else:
        record.message += f"\nThis is not the failure that xfail expects ({xfails[0].reason})."


def _is_known(finding: Finding, xfail: Xfail) -> bool:
    # A mistake in the plan, or a runtime that will not start, must not pass for the known crash.
    if finding.status is Status.ERROR and not (finding.is_crash or xfail.match):
        return False
    return finding.status.value == xfail.status and xfail.match in finding.message
