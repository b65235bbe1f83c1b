"""A comparison, in the terminal and as a page."""

from __future__ import annotations

from pathlib import Path
from typing import TextIO

from planrunner.reports.compare.changes import CaseChange, Comparison, MetricChange
from planrunner.reports.screen import STYLES, Screen, Span
from planrunner.reports.wording import change, figure, listing

_HEADINGS = {
    "new failure": "New failures",
    "no longer passing": "No longer passing",
    "vanished": "Vanished cases",
    "fixed": "Fixed",
    "flaky": "Newly flaky",
    "still failing": "Still failing",
    "other": "Other changes",
    "added": "New cases",
}
_METRIC_STYLES = {"worse": STYLES["failed"], "vanished": STYLES["failed"], "better": "green"}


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
        + " (simulated)" * comparison.simulated,
        [_metric_row(metric) for metric in comparison.metrics],
    )
    findings = [[f"{finding.scope}: {finding}"] for finding in comparison.findings]
    screen.section("What the new failures have in common, among the former passes", findings)
    screen.line()
    screen.banners(comparison.banners)
    verdict = comparison.verdict.upper() + " (simulated)" * comparison.simulated
    style = "bold red" if comparison.exit_code else "bold green"
    screen.prose((verdict, style), f": {comparison.digest}")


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


def _metric_row(metric: MetricChange) -> list[Span]:
    amount = "" if metric.new is None else change(metric.fraction)
    new = "nothing" if metric.new is None else figure(metric.new, metric.unit)
    return [
        (metric.kind, _METRIC_STYLES.get(metric.kind, "")),
        amount,
        f"{metric.name} {figure(metric.old)} -> {new}",
        metric.case,
    ]
