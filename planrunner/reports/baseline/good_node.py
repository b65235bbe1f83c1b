"""Reads a good node's results, and refuses those that cannot stand for one."""

from __future__ import annotations

import hashlib
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import NoReturn

from planrunner.core.errors import CommandError
from planrunner.core.records import Metric, Result, Status
from planrunner.core.waivers import Waiver
from planrunner.reports.analysis.gpus import Numbering
from planrunner.reports.analysis.merge import Host, merge
from planrunner.reports.analysis.realism import Realism
from planrunner.reports.baseline.machine import differences
from planrunner.reports.wording import first_line


class Baseline:
    """A good node's results. With several hosts of one make, each figure is their median."""

    def __init__(
        self, name: str, results: Sequence[Result], tolerance: float, waivers: Sequence[Waiver]
    ) -> None:
        self.name, self.tolerance, self.waivers = name, tolerance, waivers
        self.hosts = merge(results)
        self._passes: list[str] = []
        self._skips: set[str] = set()
        self.figures: dict[str, dict[str, Metric]] = {}
        """Each case's metrics, by name."""
        headers = [run.header for host in self.hosts for run in host.runs]
        if not headers:
            self._refuse("no host left a journal")
        self.header = headers[0]
        self.realism = Realism.of_run(self.header)
        self.fingerprints = {test.id: test.fingerprint for each in headers for test in each.tests}
        self.is_partial = any(each.left_out != 0 or each.shard for each in headers)
        said = (sorted(each.run_id for each in headers), float(tolerance), waivers)
        self.digest = hashlib.sha256(ascii(said).encode()).hexdigest()[:16]
        self._read_cases()
        for other in headers[1:]:
            if Realism.of_run(other) is not self.realism:
                self._refuse(
                    f"only one of {self.header.host} and {other.host} is {self.realism.value}"
                )
            if found := differences(self.header, other).found:
                fact = next(iter(found))
                self._refuse(f"{self.header.host} and {other.host} differ in: {fact}")

    def has_passed(self, case_id: str) -> bool:
        """Also true of a skip that stands for rows which passed, as `p/t` does for `p/t[gpu=0]`."""
        if case_id in self._skips:
            return False
        start = f"{case_id[:-1]}," if case_id.endswith("]") else f"{case_id}["
        return self._pass_from(case_id) == case_id or self._pass_from(start).startswith(start)

    def _pass_from(self, text: str) -> str:
        place = bisect_left(self._passes, text)
        return self._passes[place] if place < len(self._passes) else ""

    def _read_cases(self) -> None:
        samples: defaultdict[tuple[str, str], list[Metric]] = defaultdict(list)
        passes: set[str] = set()
        for host in self.hosts:
            numbering = Numbering(self.header.machine.gpus, host)
            for case in host.cases():
                if case.status.is_bad:
                    self._refuse_case(host, case.id, case.message)
                if case.status is Status.XFAILED:
                    continue
                case_id = numbering.case_id(case)
                (passes if case.status is Status.PASSED else self._skips).add(case_id)
                for name, metric in case.metrics.items():
                    if math.isfinite(metric.value):
                        samples[case_id, name].append(metric)
        if not (passes or samples):
            self._refuse("no case passed, and none measured anything")
        self._passes = sorted(passes - self._skips)
        for (case_id, name), metrics in samples.items():
            middle = median(each.value for each in metrics if each.unit == metrics[0].unit)
            self.figures.setdefault(case_id, {})[name] = replace(metrics[0], value=middle)

    def _refuse_case(self, host: Host, case_id: str, message: str) -> NoReturn:
        self._refuse(f"{case_id} went wrong on {host.name}: {first_line(message)}")

    def _refuse(self, why: str) -> NoReturn:
        raise CommandError(
            f"--baseline {self.name}: {why}. Give the results of a run that passed, on one good "
            "node or on several that are alike"
        )
