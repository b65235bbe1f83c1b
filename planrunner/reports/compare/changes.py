"""What changed between two sets of results, and which changes are regressions."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from planrunner.core.errors import ExitCode
from planrunner.core.records import Run
from planrunner.core.text import count
from planrunner.reports.analysis.banners import Banner, banners
from planrunner.reports.analysis.findings import Finding
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.tally import Tally
from planrunner.reports.wording import listing

BAD = ("failed", "error")
_GOOD = ("passed", "flaky")
_SIMULATED = Banner("simulated", "These results say nothing about real hardware.")
"""For sides that differ in how they were simulated, which shows among the machine's changes."""


@dataclass(frozen=True, slots=True)
class CaseChange:
    name: str
    old: str | None
    """An outcome, or None if the case was not there."""
    new: str | None
    message: str
    rerun: str = ""

    @property
    def is_regression(self) -> bool:
        return self.old in _GOOD and self.new not in _GOOD

    @property
    def kind(self) -> str:
        if self.new is None:
            return "vanished"
        if self.new in BAD:
            return "still failing" if self.old in BAD else "new failure"
        if self.is_regression:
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

    @property
    def fraction(self) -> float:
        """Relative to the old value. A metric that vanished counts as infinitely changed."""
        if self.new is None:
            return -math.inf
        if self.old == 0:
            return math.copysign(math.inf, self.new) if self.new else 0.0
        return (self.new - self.old) / abs(self.old)

    @property
    def kind(self) -> str:
        if self.new is None:
            return "vanished"
        if self.better is None:
            return "changed"
        return "better" if (self.new > self.old) == (self.better == "higher") else "worse"

    @property
    def is_regression(self) -> bool:
        return self.kind in ("worse", "vanished")


@dataclass
class Side:
    hosts: list[Host]
    tally: Tally = field(default_factory=Tally)

    @property
    def runs(self) -> list[Run]:
        return [run for host in self.hosts for run in host.runs]

    @property
    def name(self) -> str:
        return listing([host.name for host in self.hosts], 3)


@dataclass
class Comparison:
    old: Side
    new: Side
    tolerance: float
    cases: list[CaseChange] = field(default_factory=list)
    """Every case but those that pass, skip or xfail just as before."""
    metrics: list[MetricChange] = field(default_factory=list)
    """Those beyond the tolerance, worst first."""
    steady_metrics: int = 0
    machine: dict[tuple[str, str, str], list[str]] = field(default_factory=dict)
    """The hosts on which a fact went from one value to another."""
    findings: list[Finding] = field(default_factory=list)
    """What the cases that passed before, and fail now, have in common."""

    @property
    def sides(self) -> dict[str, Side]:
        return {"Old": self.old, "New": self.new}

    @property
    def exit_code(self) -> ExitCode:
        return ExitCode.FAILED if self.passes_lost or self.metrics_worse else ExitCode.OK

    @property
    def passes_lost(self) -> int:
        return sum(change.is_regression for change in self.cases)

    @property
    def metrics_worse(self) -> int:
        return sum(change.is_regression for change in self.metrics)

    @property
    def verdict(self) -> str:
        if self.exit_code:
            return "Regressed"
        return "No regression" if self.old.tally.ran else "Nothing to compare with"

    @property
    def digest(self) -> str:
        lost, worse = self.passes_lost, self.metrics_worse
        parts = [f"{count(lost, 'pass', 'passes')} lost", f"{len(self.of_kind('fixed')):,} fixed"]
        if self.metrics or self.steady_metrics:
            parts.append(f"{count(worse, 'metric')} worse or gone")
        if failing := sum(c.new in BAD and not c.is_regression for c in self.cases):
            parts.append(f"{failing:,} failing that did not pass before")
        return ", ".join(parts)

    @property
    def simulated(self) -> bool:
        return any(host.simulated for host in (*self.old.hosts, *self.new.hosts))

    @property
    def banners(self) -> list[Banner]:
        old, new = banners(self.old.hosts), banners(self.new.hosts)
        shown = [banner for banner in old if banner in new]
        for side, own in (("Old", old), ("New", new)):
            shown += [Banner(b.kind, f"{side}: {b.text}") for b in own if b not in shown]
        if sum(banner.kind == "simulated" for banner in shown) > 1:
            shown = [_SIMULATED, *(banner for banner in shown if banner.kind != "simulated")]
        return sorted(shown, key=lambda banner: banner.kind == "note")

    @property
    def lost_hosts(self) -> list[tuple[str, str, str]]:
        """The side, the host and why, for a fleet. A lone host's banner says it all."""
        return [
            (caption, host.name, gap.message)
            for caption, side in self.sides.items()
            if len(side.hosts) > 1
            for host in side.hosts
            for gap in host.gaps.values()
            if gap.is_loss
        ]

    def of_kind(self, kind: str) -> list[CaseChange]:
        return [change for change in self.cases if change.kind == kind]
