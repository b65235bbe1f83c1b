"""A test's cases in columns: a few bytes each, so that a million fit in memory."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field

from planrunner.core.records import CaseRecord, Metric, TestOutline
from planrunner.reports.analysis.tally import Tally, outcome_of

_MOST_LABELS_INDEXED = 4096


class Axis:
    """Each case's label on one axis. Code 0, whose label is None, is for cases without it.

    An index of 100,000 labels would outweigh everything else, so on so long an axis a label gets a
    new code each time it comes.
    """

    def __init__(self, earlier_cases: int) -> None:
        self.codes = array("I", [0]) * earlier_cases
        self.index: dict[str | None, int] = {None: 0}
        self._spelled = bytearray()
        self._last_code = 0

    @property
    def spelled(self) -> str:
        """The labels in the order of their codes, parted by commas, which no label contains."""
        return self._spelled.decode(errors="surrogatepass")

    def new_code(self, label: str | None) -> int:
        self._spelled += f",{label}".encode(errors="surrogatepass")
        self._last_code += 1
        if self._last_code < _MOST_LABELS_INDEXED:
            self.index[label] = self._last_code
        return self._last_code


@dataclass
class Series:
    """One metric, over the cases that measured it. An absent bound is NaN."""

    name: str
    unit: str
    better: str | None
    positions: array[int] = field(default_factory=lambda: array("I"))
    values: array[float] = field(default_factory=lambda: array("d"))
    lows: array[float] = field(default_factory=lambda: array("d"))
    highs: array[float] = field(default_factory=lambda: array("d"))

    def add(self, position: int, metric: Metric) -> None:
        self.positions.append(position)
        self.values.append(metric.value)
        self.lows.append(math.nan if metric.min is None else metric.min)
        self.highs.append(math.nan if metric.max is None else metric.max)

    def is_out_of_bounds(self, sample: int) -> bool:
        return self.values[sample] < self.lows[sample] or self.values[sample] > self.highs[sample]


class TestResults:
    """One test's results, with each case at one position in every column. Add hosts in order."""

    __test__ = False  # for pytest, which collects by name

    def __init__(self, test_id: str, outline: TestOutline | None = None) -> None:
        self.id = test_id
        self.outline = outline
        self.outcomes = bytearray()
        self.hosts = array("I")
        self.durations = array("f")
        self.repetitions = array("I")
        self.notes = array("I")
        """Where the page keeps the rest of the case's record, counted from 1. 0 if nowhere."""
        self.shapes = array("H")
        self.shape_of: dict[tuple[str, ...], int] = {}
        """The lists of axes that ids spell. An `include` row may have its own."""
        self.axes: dict[str, Axis] = {}
        self.series: dict[tuple[str, str], Series] = {}

    def add(self, case: CaseRecord, host: int, note: int = 0) -> None:
        labels = case.labels
        names = tuple(labels)
        if names not in self.shape_of:
            self._add_shape(names)
        for name, axis in self.axes.items():
            label = labels.get(name)
            code = axis.index.get(label)
            axis.codes.append(axis.new_code(label) if code is None else code)
        for name, metric in case.metrics.items():
            self._add_metric(name, metric)
        self.shapes.append(self.shape_of[names])
        self.outcomes.append(outcome_of(case))
        self.hosts.append(host)
        self.durations.append(case.duration_s)
        self.repetitions.append(case.repetition)
        self.notes.append(note)

    def span(self, host: int | None) -> slice:
        """The positions of one host's cases, or of all."""
        if host is None:
            return slice(0, len(self.outcomes))
        return slice(bisect_left(self.hosts, host), bisect_left(self.hosts, host + 1))

    def tally(self, host: int | None = None) -> Tally:
        return Tally.of(self.outcomes[self.span(host)])

    @property
    def is_clean(self) -> bool:
        return not self.tally().bad

    def column(self, axis: str, host: int | None = None) -> list[str | None]:
        labels = [None, *self.axes[axis].spelled.split(",")[1:]]
        return list(map(labels.__getitem__, self.axes[axis].codes[self.span(host)]))

    def _add_shape(self, names: tuple[str, ...]) -> None:
        self.shape_of[names] = len(self.shape_of)
        for name in names:
            if name not in self.axes:
                axis = self.axes[name] = Axis(len(self.outcomes))
                in_order = self.outline.labels.get(name, []) if self.outline else []
                for label in in_order[: _MOST_LABELS_INDEXED - 1]:
                    axis.new_code(label)

    def _add_metric(self, name: str, metric: Metric) -> None:
        if not math.isfinite(metric.value):
            return
        if (name, metric.unit) not in self.series:
            self.series[name, metric.unit] = Series(name, metric.unit, better_direction(metric))
        self.series[name, metric.unit].add(len(self.outcomes), metric)


def better_direction(metric: Metric) -> str | None:
    """What the plan said, or else what a lone bound implies."""
    if metric.better or (metric.min is None) == (metric.max is None):
        return metric.better
    return "higher" if metric.max is None else "lower"


def case_id(test: str, labels: dict[str, str]) -> str:
    row = ",".join(f"{axis}={label}" for axis, label in labels.items())
    return f"{test}[{row}]" if row else test
