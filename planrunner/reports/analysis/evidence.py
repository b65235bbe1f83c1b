"""The cases that passed or failed, in a form that is quick to count by label.

Skipped and xfailed cases are no evidence either way.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import and_

from planrunner.reports.analysis.results import TestResults
from planrunner.reports.analysis.tally import ERROR, FAILED, FLAKY, PASSED

HOST_AXIS = "host"

Mask = bytes
"""A 0 or 1 for each case."""
Box = Mapping[str, Set[str]]
"""The cases that have, on each of these axes, one of its labels."""

_IS_BAD = bytes(outcome in (FAILED, ERROR) for outcome in range(256))
_IS_EVIDENCE = bytes(outcome in (FAILED, ERROR, FLAKY, PASSED) for outcome in range(256))
_NOT = bytes([1]) + bytes(255)


@dataclass
class Evidence:
    bad: Mask
    columns: dict[str, list[str | None]]
    """Each case's label, or None where its row lacks the axis."""

    @classmethod
    def gather(
        cls, tests: Sequence[TestResults], host: int | None, fleet: Sequence[str]
    ) -> Evidence:
        """Collect cases over the axes that all the tests share. `fleet` adds an axis of hosts."""
        shared = [axis for axis in tests[0].axes if all(axis in test.axes for test in tests)]
        evidence = cls(b"", {})
        for test in tests:
            outcomes = test.outcomes[test.span(host)]
            counts = outcomes.translate(_IS_EVIDENCE)
            evidence.bad += bytes(compress(outcomes.translate(_IS_BAD), counts))
            if fleet and HOST_AXIS not in shared:
                names = map(fleet.__getitem__, compress(test.hosts, counts))
                evidence.columns.setdefault(HOST_AXIS, []).extend(names)
            for axis in shared:
                labels = compress(test.column(axis, host), counts)
                evidence.columns.setdefault(axis, []).extend(labels)
        return evidence

    @cached_property
    def good(self) -> Mask:
        return self.bad.translate(_NOT)

    @cached_property
    def totals(self) -> dict[str, Counter[str]]:
        everything = bytes([1]) * len(self.bad)
        return {axis: self.labels(axis, everything) for axis in self.columns}

    def labels(self, axis: str, among: Mask) -> Counter[str]:
        found = compress(self.columns[axis], among)
        return Counter(label for label in found if label is not None)

    def inside(self, box: Box, among: Mask) -> Mask:
        for axis, labels in box.items():
            among = bytes(map(and_, among, map(labels.__contains__, self.columns[axis])))
        return among

    def outside(self, box: Box, among: Mask) -> Mask:
        return bytes(map(and_, among, self.inside(box, among).translate(_NOT)))

    def passes(self, box: Box) -> int:
        return self.inside(box, self.good).count(1)
