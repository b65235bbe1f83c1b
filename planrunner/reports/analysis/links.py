"""The node-by-GPU tables of the tests that measure something between the two."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from planrunner.reports.analysis.results import Series, TestResults
from planrunner.reports.wording import label_order

_NODE, _GPU = "node", "gpu"


@dataclass(frozen=True)
class Link:
    value: float
    out_of_bounds: bool


@dataclass(frozen=True)
class LinkTable:
    test: str
    series: Series
    setting: str
    """The labels of the other axes, such as `direction=h2d, size=256MiB`."""
    links: dict[tuple[str, str], Link]
    """By node and GPU. Over repeats and hosts, the median."""

    @property
    def nodes(self) -> list[str]:
        return sorted({node for node, _ in self.links}, key=label_order)

    @property
    def gpus(self) -> list[str]:
        return sorted({gpu for _, gpu in self.links}, key=label_order)


def link_tables(test: TestResults, hosts: set[int]) -> Iterator[LinkTable]:
    """A table for each metric and each setting of the other axes, over the given hosts."""
    if not test.series or _NODE not in test.axes or _GPU not in test.axes:
        return
    others = {axis: test.column(axis) for axis in test.axes}
    nodes, gpus = others.pop(_NODE), others.pop(_GPU)
    for series in test.series.values():
        tables: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
        for sample, at in enumerate(series.positions):
            node, gpu = nodes[at], gpus[at]
            if node is not None and gpu is not None and test.hosts[at] in hosts:
                setting = (f"{a}={column[at]}" for a, column in others.items() if column[at])
                tables[", ".join(setting)][node, gpu].append(sample)
        for name, cells in tables.items():
            links = {pair: _link(series, samples) for pair, samples in cells.items()}
            yield LinkTable(test.id, series, name, links)


def _link(series: Series, samples: list[int]) -> Link:
    from statistics import median

    value = median(series.values[sample] for sample in samples)
    return Link(value, value < series.lows[samples[0]] or value > series.highs[samples[0]])
