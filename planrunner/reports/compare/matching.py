"""Matches hosts, cases and metrics between two sets of results."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from planrunner.core.errors import CommandError
from planrunner.core.machine import Device
from planrunner.core.records import RUNNER_TEST, CaseRecord, Failure, Metric, Result, Status
from planrunner.core.text import shorten
from planrunner.reports.analysis.explain import Explanation
from planrunner.reports.analysis.factors import common_factors
from planrunner.reports.analysis.gpus import (
    Numbering,
    fullest,
    gpus_in,
    gpus_of,
    with_gpus,
)
from planrunner.reports.analysis.merge import Host, merge, share_one_matrix
from planrunner.reports.analysis.realism import Realism
from planrunner.reports.analysis.results import better_direction
from planrunner.reports.analysis.tally import FLAKY, OUTCOMES, PASSED, SKIPPED, Tally, outcome_of
from planrunner.reports.compare.changes import BAD, CaseChange, MetricChange
from planrunner.reports.compare.comparison import Comparison, Side
from planrunner.reports.compare.machines import compare_machines, refuse_mixed
from planrunner.reports.compare.regressions import Regressions, how_much_worse, missing_gpus
from planrunner.reports.wording import first_line, listing


@dataclass(slots=True)
class _Result:
    """A case over all its repetitions: the worst outcome, and every figure."""

    outcome: int
    case: CaseRecord
    host: Host
    metrics: dict[str, list[Metric]]

    @property
    def name(self) -> str:
        return with_gpus(self.case.id, gpus_in(self.case, self.host))

    @property
    def is_fault(self) -> bool:
        """Whether the runner wrote it about the machine or the run, and no test did."""
        test = self.case.test
        is_expectation = test.endswith("/expect_machine") and test not in self.host.outlines
        return is_expectation or test == RUNNER_TEST


def compare(old: Sequence[Result], new: Sequence[Result], tolerance: float) -> Comparison:
    """Compare results by case id, and by host in a fleet. `tolerance` is a fraction of old."""
    comparison = Comparison(Side(merge(old)), Side(merge(new)), tolerance)
    if not comparison.old.runs and not comparison.new.runs:
        raise CommandError("no host left a journal on either side, so there is nothing to compare")
    pairs = _pair(comparison.old.hosts, comparison.new.hosts)
    once_passing, figures = Regressions("new failure"), Regressions("worse metric")
    for name, (before, after) in pairs.items():
        once_passing.start(name, after)
        figures.start(name, after)
        refuse_mixed(before, after)
        compare_machines(comparison, name, before, after)
        gpus = fullest(map(gpus_of, [*before, *after]))
        was = _read(before, gpus, comparison.old.tally)
        now = _read(after, gpus, comparison.new.tally)
        old_is_partial = not _is_whole(before)
        comparison.old.is_partial |= old_is_partial
        comparison.new.is_partial |= not _is_whole(after)
        if not (before and after):
            (comparison.old if before else comparison.new).unmatched_hosts.append(name)
        for case_id in was | now:
            label = (now.get(case_id) or was[case_id]).name
            label = f"{name}: {label}" if len(pairs) > 1 else label
            _count(comparison, was.get(case_id), now.get(case_id))
            _compare_case(comparison, label, was.get(case_id), now.get(case_id), old_is_partial)
            _compare_metrics(comparison, figures, label, was.get(case_id), now.get(case_id))
            if case_id in now and case_id in was and was[case_id].outcome in (PASSED, FLAKY):
                once_passing.add(now[case_id].case)
    comparison.findings = common_factors(list(once_passing.tests.values()), list(pairs))
    worse = figures.finding + how_much_worse(comparison.metrics)
    comparison.diagnoses = list(filter(None, [missing_gpus(pairs), once_passing.finding, worse]))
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


def _is_whole(hosts: Sequence[Host]) -> bool:
    """Whether every case of the plans has a result. The hosts' cases must have been read."""
    headers = [run.header for host in hosts for run in host.runs]
    shards = {header.shard for header in headers if header.shard}
    lacks_shards = any(len(shards) < total for _, total in shards)
    lacks_cases = any(host.gaps or host.left_out != 0 for host in hosts)
    return bool(headers) and not lacks_shards and not lacks_cases


def _read(hosts: Sequence[Host], gpus: Sequence[Device], tally: Tally) -> dict[str, _Result]:
    """Read results, keyed by the id that each case would have on a machine with these GPUs."""
    results: dict[str, _Result] = {}
    for host in hosts:
        numbering = Numbering(gpus, host)
        for case in host.cases():
            outcome = outcome_of(case)
            tally[outcome] += 1
            if host.is_gap(case):  # It is no case to match.
                continue
            brief = CaseRecord(case.id, case.status, case.params, _reason(case), cause=case.cause)
            if failure := case.failure:
                pages = failure.pages and replace(failure.pages, runs=[])
                brief.failure = Failure(pages=pages, gpus=failure.gpus)
            result = results.setdefault(numbering.case_id(case), _Result(outcome, brief, host, {}))
            if outcome < result.outcome:
                result.outcome, result.case = outcome, brief
            for name, metric in case.metrics.items():
                result.metrics.setdefault(name, []).append(metric)
    return results


def _count(comparison: Comparison, old: _Result | None, new: _Result | None) -> None:
    if any(result and result.is_fault for result in (old, new)):
        return
    ran_before, ran_after = (bool(result and result.outcome != SKIPPED) for result in (old, new))
    if ran_before and ran_after:
        comparison.matched_cases += 1
    elif ran_before or ran_after:
        (comparison.old if ran_before else comparison.new).unmatched_cases += 1
    else:
        comparison.idle_cases += 1


def _compare_case(
    comparison: Comparison,
    name: str,
    old: _Result | None,
    new: _Result | None,
    old_is_partial: bool,
) -> None:
    was, now = (OUTCOMES[result.outcome] if result else None for result in (old, new))
    if was == now and now not in BAD:
        return
    is_fault = any(result and result.is_fault for result in (old, new))
    # For a fix, the interesting message is that of the failure that went away.
    told = old if now == "passed" else new
    message = told.case.message if told else ""
    rerun = Explanation(new.case, new.host).rerun if new and now in BAD else ""
    comparison.cases.append(CaseChange(name, was, now, message, rerun, is_fault, old_is_partial))


def _compare_metrics(
    comparison: Comparison,
    figures: Regressions,
    name: str,
    old: _Result | None,
    new: _Result | None,
) -> None:
    if not old:
        return
    for change in _metric_changes(name, old, new):
        is_large = change.exceeds(comparison.tolerance)
        if change.new is not None and not Realism.of_host(old.host).has_judged_figures:
            comparison.emulated_metrics += 1
        elif change.has_other_method:
            comparison.remeasured_metrics += 1
            if is_large:
                comparison.metrics.append(change)
        else:
            comparison.metrics += [change] * is_large
            comparison.steady_metrics += not is_large
            if new and change.new is not None:
                status = Status.FAILED if is_large and change.is_regression else Status.PASSED
                figures.add(CaseRecord(new.case.id, status, new.case.params))


def _reason(case: CaseRecord) -> str:
    retried = case.status is Status.PASSED and case.attempts
    return shorten(first_line(case.attempts[0].message if retried else case.message), 300)


def _metric_changes(case: str, old: _Result, new: _Result | None) -> Iterator[MetricChange]:
    for name, samples in old.metrics.items():
        unit = samples[0].unit
        fresh = new.metrics.get(name, []) if new else []
        if (before := _middle(samples, unit)) is not None:
            earlier, later = samples[0], (fresh or samples)[0]
            better = better_direction(later) or better_direction(earlier)
            bounds = (earlier.min, earlier.max, later.min, later.max)
            after = _middle(fresh, unit)
            has_other_method = after is not None and earlier.method != later.method
            yield MetricChange(case, name, unit, before, after, better, bounds, has_other_method)


def _middle(samples: Sequence[Metric], unit: str) -> float | None:
    values = [m.value for m in samples if m.unit == unit and math.isfinite(m.value)]
    return median(values) if values else None
