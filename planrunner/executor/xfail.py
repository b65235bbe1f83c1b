"""Judges a case against the failures that its `xfail` and `--expectations` allow."""

from __future__ import annotations

from typing import NamedTuple

from planrunner.core.expectations import PASSED_THOUGH, Expectation, Sighting
from planrunner.core.records import CaseRecord, Cause, Status
from planrunner.engine.findings import Finding, fill_in
from planrunner.plan.cases.case import Case


class _Mark(NamedTuple):
    reason: str
    match: str
    status: Status | None
    """The expected status.

    None if flaky: the case may pass, fail, or give an error with `match`.
    """
    entry: Expectation | None = None

    @property
    def owner(self) -> str:
        return self.entry.place if self.entry else "xfail"

    def excuses(self, finding: Finding) -> bool:
        # A mistake in the plan, or a runtime that will not start, must not pass for a known crash.
        is_known_crash = finding.is_crash and self.status is Status.ERROR
        if finding.status is Status.ERROR and not (is_known_crash or self.match):
            return False
        return self.status in (None, finding.status) and self.match in finding.message

    def difference_from(self, status: Status) -> str:
        """Why a case that ended with this status is not excused."""
        if self.status is Status.FAILED and status is Status.ERROR:
            key = "expect" if self.entry else "status"
            return f"This is an error, which takes `{key}: error`."
        if self.status is Status.ERROR and status is Status.FAILED:
            return "This is a failure, and it expects an error."
        if self.match:
            return "The message lacks its `match`."
        return "This error is excused only with `match`."


_STATUSES = {"fail": Status.FAILED, "error": Status.ERROR, "flaky": None}


def apply_xfail(record: CaseRecord, findings: list[Finding], case: Case) -> None:
    """A case is xfailed only if each thing that went wrong in it was expected."""
    if not case.may_fail or record.status is Status.SKIPPED:
        return
    marks = [_Mark(x.reason, x.match, Status(x.status)) for x in case.xfails]
    marks += (_Mark(e.reason, e.match, _STATUSES[e.expect], e) for e in case.expectations)
    if record.status is Status.PASSED:
        _judge_pass(record, marks)
    else:
        _judge_failure(record, findings, marks)


def _judge_pass(record: CaseRecord, marks: list[_Mark]) -> None:
    record.expectations = {mark.entry.key: Sighting.PASSED for mark in marks if mark.entry}
    if strict := next((mark for mark in marks if mark.status), None):
        record.status, record.cause = Status.FAILED, Cause.MISTAKE
        record.message = PASSED_THOUGH + (
            f"{strict.owner} expects otherwise ({strict.reason}); remove or narrow that entry"
            if strict.entry
            else f"marked xfail ({strict.reason}); remove the mark"
        )


def _judge_failure(record: CaseRecord, findings: list[Finding], marks: list[_Mark]) -> None:
    met = [mark for mark in marks if any(map(mark.excuses, findings))]
    record.expectations = {mark.entry.key: Sighting.MET for mark in met if mark.entry}
    if not met:
        first = marks[0]
        record.message += f"\nThis is not the failure that {first.owner} expects ({first.reason})."
        record.message += f" {first.difference_from(record.status)}"
        return
    excuses = [next((mark for mark in met if mark.excuses(each)), None) for each in findings]
    reasons = "; ".join(dict.fromkeys(mark.reason for mark in excuses if mark))
    if all(excuses):
        record.status = Status.XFAILED
        record.message = f"{reasons}\n{record.message}"
        return
    pairs = list(zip(findings, excuses, strict=True))
    fill_in(record, [each for each, mark in pairs if not mark])
    expected, owner = next((each, mark.owner) for each, mark in pairs if mark)
    record.message += f"\nThat is besides the failure that {owner} expects ({reasons}):"
    record.message += f"\n{expected.message}"
