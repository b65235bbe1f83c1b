"""Figures that were measured by GPU, as tables against nodes, peers or sizes."""

from __future__ import annotations

from planrunner.core.text import count
from planrunner.reports.analysis.links import Link, LinkTable, link_tables
from planrunner.reports.analysis.realism import by_realism
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.screen import STYLES, Screen, Span, captions
from planrunner.reports.wording import figure

_MOST_GRIDS = 16
_MOST_ROWS = 48
_CAPTIONS = {"gpu": "GPU {}", "node": "node {}", "peer": "peer {}", "size": "{}"}


def print_links(screen: Screen, summary: Summary) -> None:
    for realism, hosts in by_realism(summary.hosts).items():
        remarks = [realism.figure_remark, "median over hosts" * (len(hosts) > 1)]
        judged, tests = realism.has_judged_figures, summary.tests.values()
        for table in (table for test in tests for table in link_tables(test, hosts, judged)):
            unit = f" in {table.series.unit}" if table.series.unit else ""
            title = ", ".join([f"{table.test}: {table.series.name}{unit}", *filter(None, remarks)])
            is_grid = len(table.rows) > 1 and len(table.columns) > 1
            (_print_grids if is_grid else _print_list)(screen, table, title)
            if table.has_breach:
                screen.line(("  ! outside the plan's bounds", "dim"))


def _print_grids(screen: Screen, table: LinkTable, title: str) -> None:
    """A grid for each setting."""
    heads = captions("", *(f"{name} " for name in _names(table.column_axis, table.columns)))
    for setting, links in list(table.links.items())[:_MOST_GRIDS]:
        labels = zip(table.axes, setting, strict=True)
        spelled = ", ".join(f"{axis}={label}" for axis, label in labels if label is not None)
        screen.heading(f"{title} ({spelled})" if spelled else title)
        rows = [
            [*captions(name), *(_cell(links.get((row, column))) for column in table.columns)]
            for row, name in zip(table.rows, _names(table.row_axis, table.rows), strict=True)
        ]
        screen.table([heads, *rows], numbers_from=1)
    _print_rest(screen, len(table.links) - _MOST_GRIDS, "more table")


def _print_list(screen: Screen, table: LinkTable, title: str) -> None:
    """Print a row for each setting, for a table in which one axis has a single value."""
    down, across = _names(table.row_axis, table.rows), _names(table.column_axis, table.columns)
    (shared,), varied = (down, across) if len(down) == 1 else (across, down)
    names = [f"{name} " for name in varied]
    pairs = [(row, column) for row in table.rows for column in table.columns]
    rows = [
        [*(label or "-" for label in setting), *(_cell(links.get(pair)) for pair in pairs)]
        for setting, links in list(table.links.items())[:_MOST_ROWS]
    ]
    screen.heading(f"{title} ({shared})")
    screen.table([captions(*table.axes, *names), *rows], numbers_from=len(table.axes))
    _print_rest(screen, len(table.links) - _MOST_ROWS, "more row")


def _names(axis: str, labels: list[str]) -> list[str]:
    return [_CAPTIONS[axis].format(label) for label in labels]


def _cell(link: Link | None) -> Span:
    if not link:
        return "- "
    text = figure(link.value, apart_from=(link.low, link.high))
    return (f"{text}!", STYLES["failed"]) if link.out_of_bounds else f"{text} "


def _print_rest(screen: Screen, left_out: int, noun: str) -> None:
    if left_out > 0:
        screen.line(f"... and {count(left_out, noun)}, in the page")
