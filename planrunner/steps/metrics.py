"""A case's measurements. Several of one name are samples, and their median is the value."""

from dataclasses import dataclass, field, replace

from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.records import Metric


def median(values: list[float]) -> float:
    """Not `statistics.median`, whose import every run would pay for at start-up."""
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2


@dataclass(slots=True)
class _Series:
    definition: Metric
    step: int | None
    samples: list[float] = field(default_factory=list)

    def summary(self) -> Metric:
        return replace(self.definition, value=median(self.samples), samples=len(self.samples))


class Metrics:
    def __init__(self) -> None:
        self._series: dict[str, _Series] = {}

    def __bool__(self) -> bool:
        return bool(self._series)

    def add(self, name: str, sample: Metric, step: int | None) -> None:
        definition = replace(sample, value=0)
        series = self._series.setdefault(name, _Series(definition, step))
        if series.definition != definition:
            raise PlanMistake(
                f"an earlier sample of {name} had another unit or other bounds; use two names"
            )
        series.samples.append(sample.value)

    def summaries(self) -> dict[str, Metric]:
        return {name: each.summary() for name, each in list(self._series.items()) if each.samples}

    def out_of_bounds(self) -> tuple[CheckFailed, int | None] | None:
        """One failure for every metric outside its bounds, at the step of the first."""
        misses = []
        for name, metric in self.summaries().items():
            if metric.min is not None and metric.value < metric.min:
                wanted = f"at least {_amount(metric.min, metric.unit)}"
            elif metric.max is not None and metric.value > metric.max:
                wanted = f"at most {_amount(metric.max, metric.unit)}"
            else:
                continue
            misses.append((name, _amount(metric.value, metric.unit), wanted))
        if not misses:
            return None
        message = "\n".join(f"{name} is {found}, wanted {wanted}" for name, found, wanted in misses)
        name, found, wanted = misses[0]
        return CheckFailed(message, expected=wanted, actual=found), self._series[name].step


def _amount(value: float, unit: str) -> str:
    return f"{value:,.6g} {unit}".rstrip()
