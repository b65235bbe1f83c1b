"""How a metric's samples move: their slope, and a series short enough to keep."""

from collections.abc import Sequence
from itertools import pairwise

from planrunner.core import limits


def slope(samples: Sequence[float]) -> float:
    """The least-squares change from one sample to the next. Exactly 0 if they are all equal."""
    number, first = len(samples), samples[0]
    middle = (number - 1) / 2
    moment = sum((place - middle) * (value - first) for place, value in enumerate(samples))
    return moment / (number * (number * number - 1) / 12)


def series(samples: Sequence[float]) -> list[list[float]]:
    """The lowest, mean and highest sample of each equal interval, so that no spike is lost."""
    points = min(len(samples), limits.SERIES_POINTS)
    edges = (len(samples) * point // points for point in range(points + 1))
    stretches = (samples[start:stop] for start, stop in pairwise(edges))
    return [
        [float(f"{value:.12g}") for value in (min(each), sum(each) / len(each), max(each))]
        for each in stretches
    ]
