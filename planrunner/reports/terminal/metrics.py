"""A run's figures: the tables, a line for each metric that has none, and the slopes."""

from __future__ import annotations

from collections.abc import Iterator
from io import StringIO
from statistics import median

from planrunner.core.text import count
from planrunner.reports.analysis.links import layout_of
from planrunner.reports.analysis.realism import Realism, aside, by_realism
from planrunner.reports.analysis.results import Series, TestResults
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.analysis.trends import describe_slope
from planrunner.reports.screen import STYLES, Screen, Span
from planrunner.reports.terminal.links import print_links
from planrunner.reports.wording import figure

_MOST_LINES = 40


def print_metrics(screen: Screen, summary: Summary, however_many: bool) -> None:
    """Print the metrics. Many tables are left to the page, unless the run was for measuring."""
    if however_many or _is_for_measuring(summary) or _fits(summary):
        _print_figures(screen, summary)
    else:
        measuring = [test for test in summary.tests.values() if test.series]
        figures = sum(len(series.values) for test in measuring for series in test.series.values())
        screen.line()
        screen.prose(
            ("Metrics: ", "bold"),
            f"the page has {count(figures, 'figure')} from {count(len(measuring), 'test')}. "
            "`planrunner report --metrics` on the results prints them.",
        )
    screen.section("Slopes that have bounds, at their steepest", list(_slopes(summary)))


def _is_for_measuring(summary: Summary) -> bool:
    """Whether, in each plan, at least half of the tests that ran gave figures."""
    plans: dict[str, list[bool]] = {}
    for test in summary.tests.values():
        if test.outline and test.tally().ran:
            plans.setdefault(test.id.partition("/")[0], []).append(bool(test.series))
    return all(2 * sum(measures) >= len(measures) for measures in plans.values())


def _fits(summary: Summary) -> bool:
    _print_figures(Screen(draft := StringIO()), summary)
    return draft.getvalue().count("\n") <= _MOST_LINES


def _print_figures(screen: Screen, summary: Summary) -> None:
    """Print the tables, then the other figures, with any outside their bounds first."""
    print_links(screen, summary)
    tests = [test for test in summary.tests.values() if not layout_of(test)]
    for realism, hosts in by_realism(summary.hosts).items():
        breaches: list[list[Span]] = []
        others: list[list[Span]] = []
        for test, series in ((t, s) for t in tests for s in t.series.values()):
            samples = [i for i, at in enumerate(series.positions) if test.hosts[at] in hosts]
            if not samples:
                continue
            text = _spread(test, series, samples, hosts)
            if realism.has_judged_figures and (
                outside := sum(map(series.is_out_of_bounds, samples))
            ):
                text += f"; {outside:,} outside the plan's bounds"
                breaches.append([test.id, series.name, (text, STYLES["failed"])])
            else:
                others.append([test.id, series.name, text])
        screen.section("Metrics" + aside(realism.figure_remark), breaches + others)


def _slopes(summary: Summary) -> Iterator[list[Span]]:
    for (_, name), (steepest, *_) in summary.trends.items():
        metric, host = steepest.metric, summary.hosts[steepest.host]
        if (metric.min_slope, metric.max_slope) != (None, None):
            text = describe_slope(metric) + aside(Realism.of_host(host).figure_remark)
            case = f"{host.name}: {steepest.case}" if summary.fleet else steepest.case
            yield [case, name, (text, STYLES["failed"]) if metric.breaks_slope else text]


def _spread(test: TestResults, series: Series, samples: list[int], hosts: dict[int, str]) -> str:
    def spell(value: float, sample: int, unit: str = "") -> str:
        return figure(value, unit, apart_from=(series.lows[sample], series.highs[sample]))

    ordered = sorted(samples, key=series.values.__getitem__)
    values = [series.values[sample] for sample in ordered]
    middle = spell(median(values), ordered[len(ordered) // 2], series.unit)
    if values[0] == values[-1]:
        return middle
    low, high = (
        spell(series.values[sample], sample) + _where(test, series.positions[sample], hosts)
        for sample in (ordered[0], ordered[values.index(values[-1])])
    )
    return f"median {middle}, from {low} to {high}"


def _where(test: TestResults, position: int, hosts: dict[int, str]) -> str:
    labels = {axis: test.column(axis)[position] for axis in test.axes}
    row = ",".join(f"{axis}={label}" for axis, label in labels.items() if label is not None)
    host = f" on {hosts[test.hosts[position]]}" if len(hosts) > 1 else ""
    return f" [{row}]{host}" if row else host
