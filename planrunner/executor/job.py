"""A case on its way through the supervisor, and the rules that give its final status."""

from __future__ import annotations

from dataclasses import dataclass, field

from planrunner.core.records import Attempt, CaseRecord, Status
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


def apply_xfail(record: CaseRecord, xfails: list[Xfail], crashed: bool) -> None:
    """`crashed`: the case's own steps or clean-up ended in a crash or a timeout."""
    if not xfails or record.status is Status.SKIPPED:
        return
    if record.status is Status.PASSED:
        record.status = Status.FAILED
        record.message = f"passed, though marked xfail ({xfails[0].reason}); remove the mark"
    elif known := next((x for x in xfails if _is_known(record, x, crashed)), None):
        record.status = Status.XFAILED
        record.message = f"{known.reason}\n{record.message}"
    else:
        record.message += f"\nThis is not the failure that xfail expects ({xfails[0].reason})."


def _is_known(record: CaseRecord, xfail: Xfail, crashed: bool) -> bool:
    # A mistake in the plan, or a runtime that will not start, must not pass for the known crash.
    if record.status is Status.ERROR and not (crashed or xfail.match):
        return False
    return record.status.value == xfail.status and xfail.match in record.message
