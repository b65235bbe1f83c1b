"""What failures have in common, as a sentence."""

from __future__ import annotations

from dataclasses import dataclass

from planrunner.core.text import count
from planrunner.reports.analysis.conditions import Condition
from planrunner.reports.wording import listing


@dataclass(frozen=True)
class Finding:
    conditions: tuple[Condition, ...]
    """None at all means that every case failed."""
    failures: int
    """How many failures meet the conditions."""
    out_of: int
    passed: int
    """How many passes meet them too."""
    tests: tuple[str, ...] = ()
    host: str | None = None
    gpus: str = ""
    """The addresses and serials of the GPUs that the conditions single out."""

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
        """What was counted. Tests without a failure were not."""
        tests = listing(self.tests, 3)
        return f"{tests} on {self.host}" if self.host else tests

    @property
    def subject(self) -> str:
        every = "both" if self.failures == 2 else f"all {self.failures:,}"
        if not self.conditions:
            return f"{every} cases that ran failed"
        if self.out_of == 1:
            return "the only failure has"
        if self.failures == self.out_of:
            return f"{every} failures have"
        verb = "has" if self.failures == 1 else "have"
        return f"{self.failures:,} of {self.out_of:,} failures {verb}"

    @property
    def caveat(self) -> str:
        if not self.conditions:
            return ", so no axis explains it"
        if not self.passed:
            return ", and no such case passed"
        return f", but {count(self.passed, 'such case')} passed"

    def __str__(self) -> str:
        conditions = " and ".join(condition.text for condition in self.conditions)
        gpus = f"; that is {self.gpus}" if self.gpus else ""
        return f"{self.subject} {conditions}".rstrip() + self.caveat + gpus
