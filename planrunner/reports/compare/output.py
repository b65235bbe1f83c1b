"""A comparison, in the terminal and as a page."""

from __future__ import annotations

from pathlib import Path
from typing import TextIO

from planrunner.reports.analysis.realism import mark
from planrunner.reports.compare.changes import CaseChange, MetricChange
from planrunner.reports.compare.comparison import Comparison
from planrunner.reports.screen import STYLES, Screen, Span
from planrunner.reports.wording import change, figure, listing

_HEADINGS = {
    "new fault": "New faults of the machine or the run",
    "new failure": "New failures",
    "unmatched failure": "Failures with no old result to compare with",
    "no longer passing": "No longer passing",
    "vanished": "Vanished cases",
    "fixed": "Fixed",
    "cleared fault": "Faults that are mended, or no longer checked",
    "flaky": "Newly flaky",
    "still failing": "Still failing",
    "other": "Other changes",
    "added": "New cases",
}
_METRIC_STYLES = {"worse": STYLES["failed"], "vanished": STYLES["failed"], "better": "green"}
_VERDICT_STYLES = {"failed": "bold red", "partial": "bold yellow", "passed": "bold green"}


def print_comparison(comparison: Comparison, stream: TextIO) -> None:
    screen = Screen(stream)
    for caption, side in comparison.sides.items():
        screen.line((caption, "bold"), f": {side.name}: {side.tally}")
    fleet = len(comparison.new.hosts) > 1
    machine = [
        [fact, f"{was} -> {now}" + (f" on {listing(hosts, 4)}" if fleet else "")]
        for (fact, was, now), hosts in comparison.machine.items()
    ]
    screen.section("Hosts that did not finish", comparison.lost_hosts)
    screen.section("What changed on the machine", machine)
    for heading, changes in _sections(comparison).items():
        screen.section(f"{heading}: {len(changes):,}", [_case_row(c) for c in changes])
    screen.section(
        f"Metrics that changed by more than {comparison.tolerance * 100:g}%"
        + mark(comparison.hosts),
        [_metric_row(metric, comparison.tolerance) for metric in comparison.metrics],
    )
    findings = [[f"{finding.scope}: {finding}"] for finding in comparison.findings]
    screen.section("Where each test now fails, among the cases that passed before", findings)
    screen.section("Not compared", [[line] for line in comparison.not_compared])
    screen.line()
    screen.banners(comparison.banners)
    for diagnosis in comparison.diagnoses:
        screen.prose(("FINDING: ", STYLES["failed"]), diagnosis)
    verdict = comparison.verdict
    headline = verdict.text.upper() + mark(comparison.hosts)
    screen.prose((headline, _VERDICT_STYLES[verdict.mood]), f": {comparison.digest}")


def write_comparison(comparison: Comparison, path: Path) -> None:
    from planrunner.reports.page.rendering import render

    render("comparison.html", path, comparison=comparison, sections=_sections(comparison))


def _sections(comparison: Comparison) -> dict[str, list[CaseChange]]:
    sections = {heading: comparison.of_kind(kind) for kind, heading in _HEADINGS.items()}
    return {heading: changes for heading, changes in sections.items() if changes}


def _case_row(case: CaseChange) -> list[Span]:
    move = f"{case.old or 'absent'} -> {case.new or 'absent'}"
    was = "was: " * (case.new == "passed")
    text = f"{case.name}: {was}{case.message}" if case.message else case.name
    return [(move, STYLES[case.new or "skipped"]), text]


def _metric_row(metric: MetricChange, tolerance: float) -> list[Span]:
    amount = "" if metric.new is None else change(metric.fraction, tolerance)
    new = "nothing" if metric.new is None else figure(metric.new, metric.unit, metric.landmarks)
    return [
        (metric.kind, _METRIC_STYLES.get(metric.kind, "")),
        amount,
        f"{metric.name} {figure(metric.old, apart_from=metric.landmarks)} -> {new}",
        metric.case,
    ]
