"""A line for each metric that has no node-by-GPU table."""

from __future__ import annotations

from statistics import median

from planrunner.reports.analysis.links import spans_links
from planrunner.reports.analysis.results import Series, TestResults
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.screen import STYLES, Screen, Span
from planrunner.reports.wording import figure


def print_metrics(screen: Screen, summary: Summary) -> None:
    """Those outside their bounds come first, in case not all fit."""
    tests = [test for test in summary.tests.values() if not spans_links(test)]
    for simulated in (False, True):
        hosts = {i: h.name for i, h in enumerate(summary.hosts) if h.simulated == simulated}
        breaches: list[list[Span]] = []
        others: list[list[Span]] = []
        for test, series in ((t, s) for t in tests for s in t.series.values() if hosts):
            samples = [i for i, at in enumerate(series.positions) if test.hosts[at] in hosts]
            if not samples:
                continue
            text = _spread(test, series, samples, hosts)
            if outside := sum(series.is_out_of_bounds(sample) for sample in samples):
                text += f"; {outside:,} outside the plan's bounds"
                breaches.append([test.id, series.name, (text, STYLES["failed"])])
            else:
                others.append([test.id, series.name, text])
        screen.section("Metrics" + " (simulated)" * simulated, breaches + others)


def _spread(test: TestResults, series: Series, samples: list[int], hosts: dict[int, str]) -> str:
    middle = figure(median(series.values[sample] for sample in samples), series.unit)
    least, most = (pick(samples, key=series.values.__getitem__) for pick in (min, max))
    if least == most:
        return middle
    low, high = (
        figure(series.values[sample]) + _where(test, series.positions[sample], hosts)
        for sample in (least, most)
    )
    return f"median {middle}, from {low} to {high}"


def _where(test: TestResults, position: int, hosts: dict[int, str]) -> str:
    labels = {axis: test.column(axis)[position] for axis in test.axes}
    row = ",".join(f"{axis}={label}" for axis, label in labels.items() if label is not None)
    host = f" on {hosts[test.hosts[position]]}" if len(hosts) > 1 else ""
    return f" [{row}]{host}" if row else host
