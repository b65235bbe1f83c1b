"""Works out what changed: outcomes, metrics and the machine."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import median

from planrunner.core.errors import CommandError, ExitCode
from planrunner.core.records import CaseRecord, Metric, Run, Status
from planrunner.core.text import count, shorten
from planrunner.reports.explain import Explanation
from planrunner.reports.factors import Finding, common_factors
from planrunner.reports.facts import ABSENT, comparable_facts
from planrunner.reports.merge import Host, merge, share_one_matrix
from planrunner.reports.results import TestResults, better_direction
from planrunner.reports.summary import Banner, banners
from planrunner.reports.tally import FLAKY, OUTCOMES, PASSED, SKIPPED, Tally, outcome_of
from planrunner.reports.wording import first_line, listing

_BAD = ("failed", "error")
_GOOD = ("passed", "flaky")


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
        if self.new in _BAD:
            return "still failing" if self.old in _BAD else "new failure"
        if self.is_regression:
            return "no longer passing"
        if self.old in (*_BAD, "xfailed") and self.new in _GOOD:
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
        if failing := sum(c.new in _BAD and not c.is_regression for c in self.cases):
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
            shown += [replace(b, text=f"{side}: {b.text}") for b in own if b not in shown]
        return sorted(shown, key=lambda banner: banner.kind == "note")

    def of_kind(self, kind: str) -> list[CaseChange]:
        return [change for change in self.cases if change.kind == kind]


@dataclass(slots=True)
class _Result:
    """A case over all its repetitions: the worst outcome, and every figure."""

    outcome: int
    case: CaseRecord
    host: Host
    metrics: dict[str, list[Metric]]


def compare(old: Sequence[Run], new: Sequence[Run], tolerance: float) -> Comparison:
    """Cases match by id, and in a fleet by host too. `tolerance` is a fraction of the old value."""
    comparison = Comparison(Side(merge(old)), Side(merge(new)), tolerance)
    pairs = _pair(comparison.old.hosts, comparison.new.hosts)
    once_passing: dict[str, TestResults] = {}
    for index, (name, (before, after)) in enumerate(pairs.items()):
        _refuse_mixed(before, after)
        _compare_machines(comparison, name, before, after)
        was, now = _read(before, comparison.old.tally), _read(after, comparison.new.tally)
        for case_id in was | now:
            label = f"{name}: {case_id}" if len(pairs) > 1 else case_id
            _compare_case(comparison, label, was.get(case_id), now.get(case_id))
            if case_id in now and case_id in was and was[case_id].outcome in (PASSED, FLAKY):
                case = now[case_id].case
                if case.test not in once_passing:
                    once_passing[case.test] = TestResults(case.test)
                once_passing[case.test].add(case, index)
    comparison.findings = common_factors(list(once_passing.values()), list(pairs))
    comparison.metrics.sort(key=lambda c: (not c.is_regression, c.new is None, -abs(c.fraction)))
    return comparison


def _pair(old: list[Host], new: list[Host]) -> dict[str, tuple[list[Host], list[Host]]]:
    if all(len(hosts) == 1 or share_one_matrix(hosts) for hosts in (old, new)):
        return {new[0].name: (old, new)}
    before, after = ({host.name: [host] for host in hosts} for hosts in (old, new))
    if before.keys().isdisjoint(after):
        raise CommandError(
            f"the results have no host in common ({listing(list(before))} against "
            f"{listing(list(after))}); to compare different machines, give one folder a side"
        )
    return {name: (before.get(name, []), after.get(name, [])) for name in before | after}


def _refuse_mixed(old: Sequence[Host], new: Sequence[Host]) -> None:
    headers = [run.header for host in chain(old, new) for run in host.runs]
    simulated = [header for header in headers if header.simulated]
    if real := simulated and [header for header in headers if not header.simulated]:
        raise CommandError(
            f"run {simulated[0].run_id} is simulated and run {real[0].run_id} is real, and "
            "simulated figures say nothing about real ones; compare two real runs, or two "
            "simulated runs"
        )


def _compare_machines(comparison: Comparison, name: str, old: list[Host], new: list[Host]) -> None:
    if not old or not new:
        return
    before, after = comparable_facts([old[0].runs[0].header, new[0].runs[0].header])
    before["Host"], after["Host"] = old[0].name, new[0].name
    for fact in before | after:
        if (was := before.get(fact, ABSENT)) != (now := after.get(fact, ABSENT)):
            comparison.machine.setdefault((fact, was, now), []).append(name)
    for test, outline in old[0].outlines.items():
        if new[0].outlines.get(test, outline).fingerprint != outline.fingerprint:
            change = (f"Test {test}", "as it was", "edited, or given other params")
            comparison.machine.setdefault(change, []).append(name)


def _read(hosts: Sequence[Host], tally: Tally) -> dict[str, _Result]:
    results: dict[str, _Result] = {}
    for host in hosts:
        for case in host.cases():
            outcome = outcome_of(case)
            tally[outcome] += 1
            case.output, case.threads, case.failure = "", [], None
            result = results.setdefault(case.id, _Result(SKIPPED, case, host, {}))
            if outcome < result.outcome:
                result.outcome, result.case = outcome, case
            for name, metric in case.metrics.items():
                result.metrics.setdefault(name, []).append(metric)
    return results


def _compare_case(
    comparison: Comparison, name: str, old: _Result | None, new: _Result | None
) -> None:
    was, now = (OUTCOMES[result.outcome] if result else None for result in (old, new))
    if was != now or now in _BAD:
        # For a fix, the interesting message is that of the failure that went away.
        told = old if now == "passed" else new
        message = shorten(_reason(told.case), 300) if told else ""
        rerun = Explanation(new.case, new.host).rerun if new and now in _BAD else ""
        comparison.cases.append(CaseChange(name, was, now, message, rerun))
    for change in _metric_changes(name, old, new) if old else ():
        # Rounding must not turn a change of exactly the tolerance into more.
        if abs(change.fraction) > comparison.tolerance + 1e-12:
            comparison.metrics.append(change)
        else:
            comparison.steady_metrics += 1


def _reason(case: CaseRecord) -> str:
    retried = case.status is Status.PASSED and case.attempts
    return first_line(case.attempts[0].message if retried else case.message)


def _metric_changes(case: str, old: _Result, new: _Result | None) -> Iterator[MetricChange]:
    for name, samples in old.metrics.items():
        unit = samples[0].unit
        fresh = new.metrics.get(name, []) if new else []
        if (before := _middle(samples, unit)) is not None:
            better = better_direction((fresh or samples)[0]) or better_direction(samples[0])
            yield MetricChange(case, name, unit, before, _middle(fresh, unit), better)


def _middle(samples: Sequence[Metric], unit: str) -> float | None:
    values = [m.value for m in samples if m.unit == unit and math.isfinite(m.value)]
    return median(values) if values else None
