"""Tables of the figures that tests measure by node and GPU, by GPU and peer, or by size and GPU."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import nan
from statistics import median

from planrunner.reports.analysis.results import Series, TestResults
from planrunner.reports.wording import label_order

_LAYOUTS = (("gpu", "peer"), ("node", "gpu"), ("size", "gpu"))
"""The axes of the rows and the columns. A test gets the first for which it has both."""

_Pair = tuple[str, str]
"""A row and a column."""
_Setting = tuple[str | None, ...]
"""A label on each of the other axes."""


@dataclass(frozen=True)
class Link:
    value: float
    low: float
    high: float
    """The upper bound, or NaN if there is none."""

    @property
    def out_of_bounds(self) -> bool:
        return self.value < self.low or self.value > self.high


@dataclass(frozen=True)
class LinkTable:
    """A table of one metric of one test."""

    test: str
    series: Series
    row_axis: str
    column_axis: str
    axes: list[str]
    """The test's other axes."""
    links: dict[_Setting, dict[_Pair, Link]]
    """Each figure is the median over repeats and hosts."""

    @cached_property
    def rows(self) -> list[str]:
        return sorted({row for links in self.links.values() for row, _ in links}, key=label_order)

    @cached_property
    def columns(self) -> list[str]:
        return sorted({col for links in self.links.values() for _, col in links}, key=label_order)

    @property
    def has_breach(self) -> bool:
        return any(link.out_of_bounds for links in self.links.values() for link in links.values())


def layout_of(test: TestResults) -> tuple[str, str] | None:
    return next((axes for axes in _LAYOUTS if all(axis in test.axes for axis in axes)), None)


def link_tables(test: TestResults, hosts: Container[int], judged: bool) -> Iterator[LinkTable]:
    """A table for each metric that the given hosts measured. Only a judged figure has bounds."""
    if not test.series or not (layout := layout_of(test)):
        return
    others = {axis: test.column(axis) for axis in test.axes}
    rows, columns = map(others.pop, layout)
    for series in test.series.values():
        samples: dict[_Setting, dict[_Pair, list[int]]] = defaultdict(lambda: defaultdict(list))
        for sample, at in enumerate(series.positions):
            row, column = rows[at], columns[at]
            if row is not None and column is not None and test.hosts[at] in hosts:
                setting = tuple([labels[at] for labels in others.values()])
                samples[setting][row, column].append(sample)
        links = {
            setting: {pair: _link(series, own, judged) for pair, own in cells.items()}
            for setting, cells in samples.items()
        }
        if links:
            yield LinkTable(test.id, series, *layout, list(others), links)


def _link(series: Series, samples: list[int], judged: bool) -> Link:
    value = median(series.values[sample] for sample in samples)
    low, high = (bounds[samples[0]] if judged else nan for bounds in (series.lows, series.highs))
    return Link(value, low, high)
