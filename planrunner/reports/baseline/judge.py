"""Judges one host's machine and cases against a baseline."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from planrunner.core.errors import CommandError, ExitCode
from planrunner.core.expectations import Sighting
from planrunner.core.records import (
    CaseRecord,
    Cause,
    Metric,
    MissingRun,
    Result,
    Run,
    RunHeader,
    Status,
)
from planrunner.core.units import Percent
from planrunner.reports.analysis.gpus import Numbering
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import Realism
from planrunner.reports.analysis.results import better_direction
from planrunner.reports.analysis.rulings import Rulings
from planrunner.reports.baseline.good_node import Baseline
from planrunner.reports.baseline.machine import differences
from planrunner.reports.compare.changes import MetricChange
from planrunner.reports.wording import change, figure, first_line, listing

_WAS_JUDGED = "no worse than the baseline, though the plan skips it: "


class Judge:
    def __init__(self, baseline: Baseline, header: RunHeader) -> None:
        _refuse_mixed(baseline, header)
        self._baseline = baseline
        host = Host(header.host, [Run(header, (), None)])
        self._numbering = Numbering(baseline.header.machine.gpus, host)
        self._edited = {
            test.id
            for test in header.tests
            if baseline.fingerprints.get(test.id, test.fingerprint) != test.fingerprint
        }
        self.rulings = Rulings(header.host, header.machine.gpus, "baseline", baseline.waivers)
        found, unknown = differences(baseline.header, header)
        self.rulings.notes += self._notes(header, unknown)
        for fact, message in found.items():
            self.rulings.on_machine(fact, message)

    def __call__(self, case: CaseRecord) -> CaseRecord:
        """The case, failed if it did worse than on the good node."""
        if case.status not in (Status.PASSED, Status.SKIPPED):
            return case
        case_id = self._numbering.case_id(case)
        figures = self._baseline.figures.get(case_id, {})
        if case.metrics and (name := _remeasured(case, figures)):
            message = (
                f"the baseline's release of planrunner measured {name} in another way; "
                "record the baseline again"
            )
            return replace(case, status=Status.ERROR, message=message, cause=Cause.MISTAKE)
        complaints = list(self._worse_figures(case, figures))
        if case.status is Status.SKIPPED:
            if self._baseline.has_passed(case_id) and not self._may_do_less(case):
                complaints.append(
                    f"skipped, and the baseline passed it: {first_line(case.message)}"
                )
            elif self._judged(figures).keys() & case.metrics:
                case = replace(case, message=_WAS_JUDGED + case.message.removeprefix(_WAS_JUDGED))
        return self.rulings.on_case(case, complaints)

    def _may_do_less(self, case: CaseRecord) -> bool:
        """Its test has changed, or an expectation skipped it."""
        return case.test in self._edited or Sighting.MET in case.expectations.values()

    def _judged(self, figures: dict[str, Metric]) -> dict[str, Metric]:
        if not self._baseline.realism.has_judged_figures:
            return {}
        return {name: metric for name, metric in figures.items() if better_direction(metric)}

    def _worse_figures(self, case: CaseRecord, figures: dict[str, Metric]) -> Iterator[str]:
        tolerance = self._baseline.tolerance
        for name, good in self._judged(figures).items():
            own, wanted = case.metrics.get(name), figure(good.value, good.unit)
            if own is None or own.unit != good.unit or not math.isfinite(own.value):
                if not self._may_do_less(case):
                    yield f"{name} was not measured, where the baseline has {wanted}"
                continue
            moved = MetricChange(
                case.id, name, good.unit, good.value, own.value, better_direction(good)
            )
            if moved.is_regression and moved.exceeds(tolerance):
                yield (
                    f"{name} is {figure(own.value, own.unit, [good.value])}, where the baseline "
                    f"has {figure(good.value, good.unit, [own.value])} "
                    f"({change(moved.fraction, tolerance)})"
                )

    def _notes(self, header: RunHeader, unknown_facts: Sequence[str]) -> Iterator[str]:
        """What was judged, and all that was not."""
        baseline = self._baseline
        hosts = listing([host.name for host in baseline.hosts], 3)
        metrics = f"the tolerance for metrics is {Percent(baseline.tolerance)}"
        if not baseline.realism.has_judged_figures:
            metrics = "emulated metrics are not judged"
        yield f"held to the baseline {baseline.name} ({hosts}); {metrics}"
        if unknown_facts:
            yield f"not compared with the baseline, as one side lacks it: {listing(unknown_facts)}"
        if new := [test.id for test in header.tests if test.id not in baseline.fingerprints]:
            yield f"the baseline did not run {listing(new, 3)}, so it sets no figures there"
        if baseline.is_partial:
            yield "the baseline ran a part of its plans, and sets no figures for the rest"
        if self._edited:
            yield (
                f"the baseline ran {listing(sorted(self._edited), 3)} with other steps or params, "
                "so it sets figures only for the cases and metrics that kept their names"
            )


def _remeasured(case: CaseRecord, figures: dict[str, Metric]) -> str | None:
    names = (
        name for name, own in case.metrics.items() if own.method != figures.get(name, own).method
    )
    return next(names, None)


def _refuse_mixed(baseline: Baseline, header: RunHeader) -> None:
    realism = Realism.of_run(header)
    # A runtime that did not start leaves no backend, and that is a difference to report.
    if realism is not baseline.realism and header.backend != "none":
        raise CommandError(
            f"--baseline {baseline.name} is {baseline.realism.value}, and the run on {header.host} "
            f"is {realism.value}; make the baseline with the same --backend"
        )


def judged_against(baseline: Baseline, results: Sequence[Result]) -> list[Result]:
    """Finished runs, as they would be had they been given the baseline."""
    judged: list[Result] = []
    told: set[tuple[str, str]] = set()
    for run in results:
        if isinstance(run, MissingRun):
            judged.append(run)
            continue
        judge, host = Judge(baseline, run.header), run.header.host
        # Each shard of a host finds the same faults.
        faults = judge.rulings.faults = [
            f for f in judge.rulings.faults if (host, f.id) not in told
        ]
        told.update((host, fault.id) for fault in faults)
        end = run.end and replace(run.end, exit_code=ExitCode.WRONG_MACHINE) if faults else run.end
        judged.append(replace(judge.rulings.applied_to(run, judge), end=end))
    return judged
