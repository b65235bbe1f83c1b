"""A case's measurements. Values with the same name are samples, and their median is reported."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from planrunner.core import limits
from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.records import Metric
from planrunner.core.text import count
from planrunner.core.units import format_amount
from planrunner.engine import trends
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.engine.findings import Ending
from planrunner.engine.program import Block
from planrunner.engine.timings import copy_metrics, is_unit_of_time_or_rate
from planrunner.engine.trail import Label, Trail
from planrunner.expressions import Scope

_FEWEST_FOR_A_SLOPE = 3
_COPY_METHOD = "gated"
"""Change this whenever `measure.copy` changes its figures, so that `compare` can tell."""


def median(values: list[float]) -> float:
    """The median. `statistics` is avoided because importing it would slow every start-up."""
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2


@dataclass(slots=True)
class Series:
    name: str
    definition: Metric
    step: int | None
    trail: Trail
    is_judged: bool
    method: str
    samples: list[float] = field(default_factory=list)

    @property
    def has_bounds(self) -> bool:
        return self.has_slope_bounds or (self.definition.min, self.definition.max) != (None, None)

    @property
    def has_slope_bounds(self) -> bool:
        return (self.definition.min_slope, self.definition.max_slope) != (None, None)

    def summary(self) -> Metric:
        samples = self.samples.copy()  # A thread that was left behind may still add some.
        value, number = median(samples), len(samples)
        metric = replace(self.definition, value=value, samples=number, method=self.method)
        if number >= (_FEWEST_FOR_A_SLOPE if self.has_slope_bounds else limits.SERIES_FROM):
            metric = replace(metric, slope=trends.slope(samples), series=trends.series(samples))
        if self.is_judged:
            return metric
        return replace(metric, min=None, max=None, better=None, min_slope=None, max_slope=None)


class Metrics:
    """A case's metrics. They are also written to the breadcrumbs, where `recover` finds them."""

    def __init__(self, breadcrumbs: Breadcrumbs) -> None:
        self._breadcrumbs = breadcrumbs
        self._series: dict[str, Series] = {}
        self._timed_steps: set[int] | None = None
        self.steps: set[int | None] = set()
        """The steps that have added a sample."""
        self.program: Block = ()
        """The case's steps, which show where each figure comes from."""

    @classmethod
    def recover(cls, breadcrumbs: Breadcrumbs) -> "Metrics":
        """What a case had measured when its worker ended."""
        metrics, notes = cls(breadcrumbs), breadcrumbs.notes()
        metrics._series = {note.name: note for note in notes if isinstance(note, Series)}
        for name, value in (note for note in notes if type(note) is tuple):
            if series := metrics._series.get(name):
                series.samples.append(value)
        return metrics

    def __bool__(self) -> bool:
        return bool(self._series)

    def judge_no_timings(self, timed_steps: set[int]) -> None:
        """Leave timings unjudged: metrics from these steps, or with a unit of time or rate."""
        self._timed_steps = timed_steps

    @cached_property
    def _copy_steps(self) -> set[int]:
        return copy_metrics(self.program)

    def add(self, name: str, sample: Metric, step: int | None, trail: Trail = ()) -> None:
        definition = replace(sample, value=0)
        is_judged = self._timed_steps is None or not (
            step in self._timed_steps or is_unit_of_time_or_rate(sample.unit)
        )
        new = None
        if (series := self._series.get(name)) is None:
            # Keep labels as text: their scopes change later, and cannot be stored in the
            # breadcrumbs.
            labels = tuple(Label(str(each), Scope()) for each in trail if isinstance(each, Label))
            method = _COPY_METHOD if step in self._copy_steps else ""
            new = Series(name, definition, step, labels, is_judged, method)
            series = self._series.setdefault(name, new)
        if series.definition != definition:
            raise PlanMistake(
                f"an earlier sample of {name} had another unit or other bounds; use two names"
            )
        if series is new or (series.is_judged and not is_judged):
            series.is_judged = is_judged
            self._breadcrumbs.note(replace(series, samples=[]))
        series.samples.append(sample.value)
        self._breadcrumbs.note((name, sample.value))
        self.steps.add(step)

    def absorb(self, measured: list[Series]) -> None:
        """Add what a spawned process measured."""
        for series in measured:
            for value in series.samples:
                sample = replace(series.definition, value=value)
                self.add(series.name, sample, series.step, series.trail)

    def measured(self) -> list[Series]:
        return [series for series in list(self._series.values()) if series.samples]

    def summaries(self) -> dict[str, Metric]:
        return {series.name: series.summary() for series in self.measured()}

    def with_bounds(self, *, judged: bool) -> list[str]:
        return [s.name for s in self.measured() if s.has_bounds and s.is_judged == judged]

    def misses(self) -> Iterator[Ending]:
        """A failure for each median and each slope that is outside its bounds."""
        for series in self.measured():
            metric, name = series.summary(), series.name
            misses = [_miss(name, metric.value, metric.unit, metric.min, metric.max)]
            if metric.slope is not None:
                subject = f"over {metric.samples:,} samples, the slope of {name}"
                unit = f"{metric.unit} a sample".lstrip()
                misses += [_miss(subject, metric.slope, unit, metric.min_slope, metric.max_slope)]
            yield from (Ending(miss, series.step, trail=series.trail) for miss in misses if miss)

    def lacks(self) -> Iterator[Ending]:
        """An error for each metric that has bounds on its slope but too few samples to fit one."""
        for series in self.measured():
            if series.has_slope_bounds and (number := len(series.samples)) < _FEWEST_FOR_A_SLOPE:
                mistake = PlanMistake(
                    f"{series.name} has {count(number, 'sample')}, and a slope needs "
                    f"{_FEWEST_FOR_A_SLOPE}; record it inside a `repeat`"
                )
                yield Ending(mistake, series.step, trail=series.trail)


def _miss(
    subject: str, value: float, unit: str, least: float | None, most: float | None
) -> CheckFailed | None:
    # Written so that a slope which overflowed to NaN misses too.
    if least is not None and not value >= least:
        words, bound = "at least", least
    elif most is not None and not value <= most:
        words, bound = "at most", most
    else:
        return None
    found = format_amount(value, unit, apart_from=[bound])
    wanted = f"{words} {format_amount(bound, unit, apart_from=[value])}"
    return CheckFailed(f"{subject} is {found}, wanted {wanted}", expected=wanted, actual=found)
