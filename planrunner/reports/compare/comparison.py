"""Two sets of results side by side: what changed, what was not compared, and the verdict."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from planrunner.core.errors import ExitCode
from planrunner.core.records import Run
from planrunner.core.text import count
from planrunner.reports.analysis.banners import Banner, banners
from planrunner.reports.analysis.findings import Finding
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.tally import Tally
from planrunner.reports.compare.changes import BAD, CaseChange, MetricChange
from planrunner.reports.wording import listing

_SIMULATED = Banner("simulated", "These results say nothing about real hardware.")
"""The banner for sides that were simulated in different ways. The machine's changes say how."""


class Verdict(NamedTuple):
    text: str
    exit_code: ExitCode
    mood: str
    """`failed`, `partial` or `passed`."""


@dataclass
class Side:
    hosts: list[Host]
    tally: Tally = field(default_factory=Tally)
    is_partial: bool = False
    """Whether it lacks a host of the other side, or some of its plans' cases."""
    folder: str = ""
    """Where its results were read from."""
    unmatched_hosts: list[str] = field(default_factory=list)
    unmatched_cases: int = 0
    """Cases that ran here, and were skipped or absent on the other side."""
    unknown_facts: dict[str, None] = field(default_factory=dict)
    """The machine's facts that only the other side records."""

    @property
    def runs(self) -> list[Run]:
        return [run for host in self.hosts for run in host.runs]

    @property
    def name(self) -> str:
        return listing([host.name for host in self.hosts], 3)

    @property
    def is_wrong_machine(self) -> bool:
        return any(run.end and run.end.exit_code == ExitCode.WRONG_MACHINE for run in self.runs)


@dataclass
class Comparison:
    old: Side
    new: Side
    tolerance: float
    cases: list[CaseChange] = field(default_factory=list)
    """Every case but those that pass, skip or xfail just as before."""
    matched_cases: int = 0
    """Cases that ran on both sides."""
    idle_cases: int = 0
    """Cases that ran on neither side."""
    metrics: list[MetricChange] = field(default_factory=list)
    """The metrics that changed beyond the tolerance, worst first."""
    steady_metrics: int = 0
    emulated_metrics: int = 0
    remeasured_metrics: int = 0
    """Metrics that the two sides measured by different methods."""
    machine: dict[tuple[str, str, str], list[str]] = field(default_factory=dict)
    """The hosts on which a fact went from one value to another."""
    findings: list[Finding] = field(default_factory=list)
    """The patterns among the cases that passed before, test by test."""
    diagnoses: list[str] = field(default_factory=list)
    """One finding each for the missing GPUs, the passes that now fail, and the worse metrics."""

    @property
    def sides(self) -> dict[str, Side]:
        return {"Old": self.old, "New": self.new}

    @property
    def hosts(self) -> list[Host]:
        return [*self.old.hosts, *self.new.hosts]

    @property
    def passes_lost(self) -> int:
        return sum(change.is_lost_pass for change in self.cases)

    @property
    def metrics_worse(self) -> int:
        return sum(change.is_regression for change in self.metrics)

    @property
    def failures_dropped(self) -> int:
        """Cases that failed, and now do not run. That is no fix."""
        return sum(
            c.old in BAD and c.new in (None, "skipped") for c in self.cases if not c.is_fault
        )

    @property
    def verdict(self) -> Verdict:
        """The verdict. Success needs a sound new side, with no failure that may be a regression."""
        if self.passes_lost or self.metrics_worse or self.of_kind("new fault"):
            return Verdict("Regressed", ExitCode.FAILED, "failed")
        if self.new.is_wrong_machine:
            return Verdict("Wrong machine", ExitCode.WRONG_MACHINE, "failed")
        if any(host.gaps for host in self.new.hosts):
            return Verdict("Incomplete", ExitCode.FAILED, "failed")
        if self.of_kind("unmatched failure"):
            return Verdict("Inconclusive", ExitCode.FAILED, "failed")
        if not self.matched_cases:
            return Verdict("Nothing to compare", ExitCode.NOTHING_RAN, "partial")
        if self.of_kind("new failure"):
            return Verdict("No regression, but new failures", ExitCode.OK, "partial")
        is_partial = self.old.is_partial or self.new.is_partial
        if is_partial or self.failures_dropped or self.remeasured_metrics:
            return Verdict("No regression in what was compared", ExitCode.OK, "partial")
        return Verdict("No regression", ExitCode.OK, "passed")

    @property
    def exit_code(self) -> ExitCode:
        return self.verdict.exit_code

    @property
    def digest(self) -> str:
        kinds = Counter(change.kind for change in self.cases if not change.is_lost_pass)
        parts = [f"{count(self.passes_lost, 'pass', 'passes')} lost", f"{kinds['fixed']:,} fixed"]
        if faults := kinds["new fault"]:
            parts.insert(0, f"{count(faults, 'new fault')} of the machine or the run")
        if self.metrics or self.steady_metrics:
            parts.append(f"{count(self.metrics_worse, 'metric')} worse or gone")
        if self.remeasured_metrics:
            parts.append(f"{count(self.remeasured_metrics, 'metric')} whose method changed")
        others = {
            "failing with no old result": kinds["unmatched failure"],
            "failing that did not pass before": kinds["new failure"],
            "still failing": kinds["still failing"],
            "that failed and did not run again": self.failures_dropped,
        }
        return ", ".join(
            parts + [f"{number:,} {what}" for what, number in others.items() if number]
        )

    @property
    def not_compared(self) -> list[str]:
        """Everything that the verdict does not rest on."""
        lines = []
        for caption, side in self.sides.items():
            if hosts := side.unmatched_hosts:
                lines.append(f"{count(len(hosts), 'host')} only in {caption}: {listing(hosts)}")
            if side.unmatched_cases:
                lines.append(f"{count(side.unmatched_cases, 'case')} that ran only in {caption}")
            if facts := list(side.unknown_facts):
                lines.append(f"{listing(facts)}, which {caption} does not record")
        if self.idle_cases:
            lines.append(f"{count(self.idle_cases, 'skipped case')} that ran on neither side")
        if self.emulated_metrics:
            lines.append(f"{count(self.emulated_metrics, 'figure')} measured on emulated GPUs")
        if self.remeasured_metrics:
            lines.append(
                f"{count(self.remeasured_metrics, 'figure')} that the two releases of planrunner "
                "measure in different ways; run both sides with one release"
            )
        return lines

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
