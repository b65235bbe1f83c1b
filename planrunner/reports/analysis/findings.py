"""A pattern in the failures of a matrix, as a sentence."""

from __future__ import annotations

from dataclasses import dataclass

from planrunner.reports.analysis.conditions import Condition
from planrunner.reports.wording import listing


@dataclass(frozen=True)
class Finding:
    conditions: tuple[Condition, ...]
    """Empty if every case failed."""
    failures: int
    """How many failures meet the conditions."""
    out_of: int
    passed: int
    """How many passes meet them too."""
    tests: tuple[str, ...] = ()
    host: str | None = None
    others_ran: bool = True
    """False if every case that does not meet the conditions was skipped."""

    @property
    def box(self) -> dict[str, frozenset[str]]:
        return {condition.axis: condition.labels for condition in self.conditions}

    @property
    def failure_rate(self) -> float:
        return self.failures / (self.failures + self.passed)

    @property
    def ways(self) -> float:
        return sum(condition.ways for condition in self.conditions)

    @property
    def scope(self) -> str:
        """The tests and host that were counted. Tests without a failure were not."""
        tests = listing(self.tests, 3)
        return f"{tests} on {self.host}" if self.host else tests

    @property
    def subject(self) -> str:
        """The part of the sentence before the conditions."""
        ran = self.failures + self.passed
        if self.passed:
            cases = f"{self.failures:,} of the {ran:,} cases"
        else:
            cases = {1: "the one case", 2: "both cases"}.get(ran, f"all {ran:,} cases")
        return f"{cases} run with" if self.conditions else f"{cases} that ran"

    @property
    def predicate(self) -> str:
        """The part of the sentence after the conditions."""
        if not self.conditions:
            return "failed"
        if self.failures < self.out_of:
            return f"failed, which is {self.failures:,} of the {self.out_of:,} failures"
        return f"failed, and no others {'did' if self.others_ran else 'ran'}"

    def __str__(self) -> str:
        conditions = " and ".join(condition.text for condition in self.conditions)
        return " ".join(filter(None, [self.subject, conditions, self.predicate]))
