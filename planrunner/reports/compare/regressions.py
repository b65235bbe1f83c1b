"""What the new failures have in common, and what the worse metrics do."""

from __future__ import annotations

import math
from collections.abc import Sequence

from planrunner.core.records import CaseRecord
from planrunner.reports.analysis.diagnosis import across_hosts, diagnose
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.results import TestResults
from planrunner.reports.analysis.troubles import Troubles
from planrunner.reports.compare.changes import MetricChange


class Regressions:
    """Cases that were good on the old side, each as it stands on the new. Add hosts in order."""

    def __init__(self, noun: str) -> None:
        self.tests: dict[str, TestResults] = {}
        self._noun = noun
        self._troubles: list[Troubles] = []

    def start(self, name: str, shards: Sequence[Host]) -> None:
        self._troubles.append(Troubles(Host(name, [run for host in shards for run in host.runs])))

    def add(self, case: CaseRecord) -> None:
        if case.test not in self.tests:
            self.tests[case.test] = TestResults(case.test)
        self.tests[case.test].add(case, len(self._troubles) - 1)
        if case.status.is_bad:
            self._troubles[-1].add(case)

    @property
    def finding(self) -> str:
        found = [diagnose(own, self.tests, i, self._noun) for i, own in enumerate(self._troubles)]
        return across_hosts(found, len(found), self._noun)


def how_much_worse(metrics: Sequence[MetricChange]) -> str:
    """A sentence on how much worse the metrics are. Empty if one was zero before."""
    amounts = sorted(abs(metric.fraction) for metric in metrics if metric.kind == "worse")
    if not amounts or math.isinf(amounts[-1]):
        return ""
    spread = " to ".join(dict.fromkeys(f"{amount:.1%}" for amount in (amounts[0], amounts[-1])))
    return f" The change is {spread}."
