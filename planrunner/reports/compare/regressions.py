"""What the new failures have in common, and what the worse metrics do."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from planrunner.core.records import CaseRecord
from planrunner.reports.analysis.diagnosis import across_hosts, diagnose
from planrunner.reports.analysis.gpus import counterparts, fullest, gpus_of
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.results import TestResults
from planrunner.reports.analysis.troubles import Troubles
from planrunner.reports.compare.changes import MetricChange
from planrunner.reports.wording import listing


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


def missing_gpus(pairs: Mapping[str, tuple[Sequence[Host], Sequence[Host]]]) -> str:
    """A sentence that names the old run's GPUs which the new one lacks. Empty if there are none."""
    names = []
    for host, (before, after) in pairs.items():
        old, new = (fullest(map(gpus_of, side)) for side in (before, after))
        if len(new) < len(old) and any(each.runs for each in after):
            kept, where = counterparts(old, new), f" on {host}" * (len(pairs) > 1)
            names += [gpu.named(n) + where for n, gpu in enumerate(old) if n not in kept]
    return f"The new run lacks the old run's {listing(names, 3)}." if names else ""


def how_much_worse(metrics: Sequence[MetricChange]) -> str:
    """A sentence on how much worse the metrics are. Empty if one was zero before."""
    amounts = sorted(abs(metric.fraction) for metric in metrics if metric.kind == "worse")
    if not amounts or math.isinf(amounts[-1]):
        return ""
    spread = " to ".join(dict.fromkeys(f"{amount:.1%}" for amount in (amounts[0], amounts[-1])))
    return f" The change is {spread}."
