"""Outcomes as reports show them, and their counts."""

from __future__ import annotations

from collections import Counter

from planrunner.core.records import CaseRecord, Status

OUTCOMES = ("failed", "error", "flaky", "passed", "xfailed", "skipped")
"""The statuses, with a pass on retry set apart. A case's outcome is stored as its place here."""
FAILED, ERROR, FLAKY, PASSED, XFAILED, SKIPPED = range(len(OUTCOMES))

_BY_STATUS = {status: OUTCOMES.index(status.value) for status in Status}


def outcome_of(case: CaseRecord) -> int:
    outcome = _BY_STATUS[case.status]
    return FLAKY if outcome == PASSED and case.attempts else outcome


def outcome_word(outcome: str, cases: int) -> str:
    """What follows a count. Of the outcomes, only `error` is a noun."""
    return "errors" if outcome == "error" and cases != 1 else outcome


class Tally(Counter[int]):
    """The number of cases with each outcome."""

    @classmethod
    def of(cls, outcomes: bytes | bytearray) -> Tally:
        return cls({outcome: outcomes.count(outcome) for outcome in range(len(OUTCOMES))})

    @property
    def bad(self) -> int:
        return self[FAILED] + self[ERROR]

    @property
    def ran(self) -> int:
        return self.total() - self[SKIPPED]

    @property
    def present(self) -> list[tuple[str, int]]:
        """Each outcome that occurs, worst first, with its count."""
        return [(name, self[outcome]) for outcome, name in enumerate(OUTCOMES) if self[outcome]]

    @property
    def headline(self) -> str:
        """The one outcome that stands for them all."""
        return self.present[0][0] if self.present else "skipped"

    def __str__(self) -> str:
        passed = "passed" + (f" ({self[FLAKY]:,} flaky)" if self[FLAKY] else "")
        parts = [
            (self[FAILED], "failed"),
            (self[ERROR], outcome_word("error", self[ERROR])),
            (self[PASSED] + self[FLAKY], passed),
            (self[XFAILED], "xfailed"),
            (self[SKIPPED], "skipped"),
        ]
        return ", ".join(f"{number:,} {word}" for number, word in parts if number) or "no cases"
