"""The node-by-GPU tables of the tests that measure something between the two."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import nan
from statistics import median

from planrunner.reports.analysis.results import Series, TestResults
from planrunner.reports.wording import label_order

_NODE, _GPU = "node", "gpu"

_Pair = tuple[str, str]
"""A node and a GPU."""
_Setting = tuple[str | None, ...]
"""A label on each of the other axes."""


@dataclass(frozen=True)
class Link:
    value: float
    low: float
    high: float
    """NaN is no bound."""

    @property
    def out_of_bounds(self) -> bool:
        return self.value < self.low or self.value > self.high


@dataclass(frozen=True)
class LinkTable:
    """One metric of one test."""

    test: str
    series: Series
    axes: list[str]
    """Those other than the node and the GPU."""
    links: dict[_Setting, dict[_Pair, Link]]
    """Over repeats and hosts, the median."""

    @cached_property
    def nodes(self) -> list[str]:
        return sorted({node for links in self.links.values() for node, _ in links}, key=label_order)

    @cached_property
    def gpus(self) -> list[str]:
        return sorted({gpu for links in self.links.values() for _, gpu in links}, key=label_order)

    @property
    def has_breach(self) -> bool:
        return any(link.out_of_bounds for links in self.links.values() for link in links.values())


def spans_links(test: TestResults) -> bool:
    return _NODE in test.axes and _GPU in test.axes


def link_tables(test: TestResults, hosts: Container[int], judged: bool) -> Iterator[LinkTable]:
    """A table for each metric that the given hosts measured. Only a judged figure has bounds."""
    if not test.series or not spans_links(test):
        return
    others = {axis: test.column(axis) for axis in test.axes}
    nodes, gpus = others.pop(_NODE), others.pop(_GPU)
    for series in test.series.values():
        samples: dict[_Setting, dict[_Pair, list[int]]] = defaultdict(lambda: defaultdict(list))
        for sample, at in enumerate(series.positions):
            node, gpu = nodes[at], gpus[at]
            if node is not None and gpu is not None and test.hosts[at] in hosts:
                samples[tuple([column[at] for column in others.values()])][node, gpu].append(sample)
        links = {
            setting: {pair: _link(series, own, judged) for pair, own in cells.items()}
            for setting, cells in samples.items()
        }
        if links:
            yield LinkTable(test.id, series, list(others), links)


def _link(series: Series, samples: list[int], judged: bool) -> Link:
    value = median(series.values[sample] for sample in samples)
    low, high = (bounds[samples[0]] if judged else nan for bounds in (series.lows, series.highs))
    return Link(value, low, high)
