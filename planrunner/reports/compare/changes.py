"""How one case or one figure changed, and whether that is a regression."""

from __future__ import annotations

import math
from dataclasses import dataclass

BAD = ("failed", "error")
_GOOD = ("passed", "flaky")


@dataclass(frozen=True, slots=True)
class CaseChange:
    name: str
    old: str | None
    """An outcome, or None if the case was not there."""
    new: str | None
    message: str
    rerun: str = ""
    is_fault: bool = False
    """A check of the machine or the run, such as `expect_machine`. Only a miss is recorded."""
    old_is_partial: bool = False
    """Whether the old side left cases out. Then one that it lacks might have passed."""

    @property
    def is_lost_pass(self) -> bool:
        return self.old in _GOOD and self.new not in _GOOD

    @property
    def kind(self) -> str:
        if self.new is None:
            return "cleared fault" if self.is_fault else "vanished"
        if self.new in BAD:
            if self.old is None and (self.is_fault or self.old_is_partial):
                return "new fault" if self.is_fault else "unmatched failure"
            return "still failing" if self.old in BAD else "new failure"
        if self.is_lost_pass:
            return "no longer passing"
        if self.old in (*BAD, "xfailed") and self.new in _GOOD:
            return "fixed"
        if self.new == "flaky":
            return "flaky"
        return "other" if self.old else "added"


@dataclass(frozen=True, slots=True)
class MetricChange:
    case: str
    name: str
    unit: str
    old: float
    new: float | None
    better: str | None
    bounds: tuple[float | None, ...] = ()
    has_other_method: bool = False
    """The two figures were measured in different ways, so neither is better."""

    @property
    def landmarks(self) -> tuple[float | None, ...]:
        """The numbers that neither figure may be rounded to, unless it equals them."""
        return (self.old, self.new, *self.bounds)

    @property
    def fraction(self) -> float:
        """Relative to the old value. A metric that vanished counts as infinitely changed."""
        if self.new is None:
            return -math.inf
        if self.old == 0:
            return math.copysign(math.inf, self.new) if self.new else 0.0
        return (self.new - self.old) / abs(self.old)

    def exceeds(self, tolerance: float) -> bool:
        """Whether the change is beyond the tolerance, allowing for rounding error."""
        return abs(self.fraction) > tolerance + 1e-12

    @property
    def kind(self) -> str:
        if self.new is None:
            return "vanished"
        if self.has_other_method:
            return "method changed"
        if self.better is None:
            return "changed"
        return "better" if (self.new > self.old) == (self.better == "higher") else "worse"

    @property
    def is_regression(self) -> bool:
        return self.kind in ("worse", "vanished")
