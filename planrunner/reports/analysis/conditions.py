"""Words a set of labels as briefly as it can be: `gpu=3`, `size>=2MiB`, `gpu other than 4`."""

from __future__ import annotations

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass

from planrunner.reports.wording import label_order, listing, magnitude

_MOST_LABELS_NAMED = 8


@dataclass(frozen=True)
class Condition:
    axis: str
    labels: frozenset[str]
    text: str
    ways: float
    """The logarithm of how many conditions of this form the axis allows."""


def condition(axis: str, labels: Set[str], spared: Set[str], on_every_row: bool) -> Condition:
    """Describe a set of labels on an axis. `spared` holds the axis's other labels."""
    total = len(labels) + len(spared)
    ordered = sorted(labels, key=label_order)
    if len(labels) > 2 and (bound := _threshold(ordered, spared)):
        return Condition(axis, frozenset(labels), axis + bound, math.log(2 * total))
    text = f"{axis}={listing(ordered, _MOST_LABELS_NAMED, 'or')}"
    if on_every_row and len(labels) > 3 and len(spared) < min(len(labels), _MOST_LABELS_NAMED):
        others = listing(sorted(spared, key=label_order), _MOST_LABELS_NAMED, "or")
        text = f"{axis} other than {others}"
    return Condition(axis, frozenset(labels), text, log_choose(total, len(labels)))


def log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def _threshold(ordered: Sequence[str], spared: Set[str]) -> str | None:
    lowest, highest = magnitude(ordered[0]), magnitude(ordered[-1])
    others = [number for number in map(magnitude, spared) if number is not None]
    if lowest is None or highest is None or len(others) < len(spared):
        return None
    if max(others) < lowest:
        return f">={ordered[0]}"
    return f"<={ordered[-1]}" if min(others) > highest else None
