"""Chooses, among the metrics that kept a series, the few that are most worth drawing."""

from __future__ import annotations

from bisect import insort
from typing import NamedTuple

from planrunner.core.records import CaseRecord, Metric
from planrunner.reports.wording import figure

_MOST_CASES = 6
_MOST_METRICS = 100


class Trend(NamedTuple):
    case: str
    host: int
    position: int
    """The case's place in its test's results."""
    metric: Metric

    @property
    def rank(self) -> tuple[bool, float]:
        """A sort key: slopes outside their bounds first, and then the steepest."""
        return not self.metric.breaks_slope, -abs(self.metric.slope or 0.0)


class Trends(dict[tuple[str, str], list[Trend]]):
    """The trends that are worth drawing, by test and metric."""

    def add(self, case: CaseRecord, host: int, position: int) -> None:
        for name, metric in case.metrics.items():
            has_room = (case.test, name) in self or len(self) < _MOST_METRICS
            if metric.series and (has_room or metric.breaks_slope):
                own = self.setdefault((case.test, name), [])
                insort(own, Trend(case.id, host, position, metric), key=lambda each: each.rank)
                rounds = [each for each in own if (each.case, each.host) == (case.id, host)]
                if rounds[1:]:  # Of a case's rounds, the steepest stands for all.
                    own.remove(rounds[1])
                del own[_MOST_CASES:]


def describe_slope(metric: Metric) -> str:
    """Describe a slope, as in `+4,096 B a sample, over 200 samples`."""
    assert metric.slope is not None
    amount = figure(metric.slope, metric.unit, apart_from=(metric.min_slope, metric.max_slope))
    return f"{'+' * (metric.slope > 0)}{amount} a sample, over {metric.samples:,} samples"
