"""`--prometheus`: the results as a file for node_exporter's textfile collector."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from planrunner.core.text import one_line
from planrunner.reports.analysis.gpus import gpus_labelled
from planrunner.reports.analysis.results import case_id
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.analysis.tally import OUTCOMES
from planrunner.reports.verdict import verdict_line

_MOST_FIGURES = 10_000
"""Each is a time series, which the server must keep in memory."""
_PASS = b"planrunner_exit_status 0.0"
_Row = tuple[tuple[str, str], ...]


class _Gauges:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._gauges: dict[str, Gauge] = {}

    def set(self, name: str, about: str, value: float, /, **labels: object) -> None:
        if name not in self._gauges:
            self._gauges[name] = Gauge(f"planrunner_{name}", about, labels, registry=self._registry)
        texts = ["" if label is None else one_line(str(label)) for label in labels.values()]
        (self._gauges[name].labels(*texts) if texts else self._gauges[name]).set(value)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_to_textfile(str(path), self._registry)


def withdraw_pass(path: Path, started: float) -> None:
    """For the start of a run, which may be killed. A failure stays, or its alert would flap."""
    if not path.exists() or _PASS in path.read_bytes().splitlines():
        gauges = _Gauges()
        about = "When a run began that has not ended, in Unix time."
        gauges.set("unfinished_since_seconds", about, started)
        gauges.write(path)


def write_prometheus(path: Path, exit_code: int, finished: float, summary: Summary | None) -> None:
    """Replace the file atomically. `summary` is None if the command gave no results."""
    gauges = _Gauges()
    gauges.set("exit_status", "The exit status of the last run. 0 is a pass.", exit_code)
    gauges.set("finish_time_seconds", "When the last run ended, in Unix time.", finished)
    if summary:
        gauges.set("duration_seconds", "How long its cases took.", summary.duration_s)
        gauges.set("verdict_info", "Its verdict.", 1, verdict=verdict_line(summary))
        _add_hosts(gauges, summary)
        _add_figures(gauges, summary)
    gauges.write(path)


def _add_hosts(gauges: _Gauges, summary: Summary) -> None:
    for index, (host, troubles) in enumerate(zip(summary.hosts, summary.troubles, strict=True)):
        about = "1 if the GPUs were simulated or emulated."
        gauges.set("simulated", about, host.simulated, host=host.name)
        for test in summary.tests.values():
            tally = test.tally(index)
            for outcome, status in enumerate(OUTCOMES):
                labels = {"host": host.name, "test": test.id, "status": status}
                gauges.set("cases", "A test's cases with one outcome.", tally[outcome], **labels)
        for number, gpu in enumerate(host.header.machine.gpus if host.header else ()):
            part = {"host": host.name, "gpu": number, "pci": gpu.pci, "serial": gpu.serial}
            about = "The failures and errors that are about one GPU."
            gauges.set("gpu_bad_cases", about, troubles.gpus[number], **part)


def _add_figures(gauges: _Gauges, summary: Summary) -> None:
    figures = _figures(summary)
    for labels, value in islice(figures, _MOST_FIGURES):
        gauges.set("metric", "A metric of a case. Of several rounds, the median.", value, **labels)
    about = f"The metrics beyond the first {_MOST_FIGURES:,}."
    gauges.set("metrics_left_out", about, sum(1 for _ in figures))


def _figures(summary: Summary) -> Iterator[tuple[dict[str, str], float]]:
    for test in (test for test in summary.tests.values() if test.series):
        columns = {axis: test.column(axis) for axis in test.axes}
        for series in test.series.values():
            rounds: defaultdict[tuple[int, _Row], list[float]] = defaultdict(list)
            for at, value in zip(series.positions, series.values, strict=True):
                row = ((axis, each) for axis, c in columns.items() if (each := c[at]) is not None)
                rounds[test.hosts[at], tuple(row)].append(value)
            for (index, own), values in rounds.items():
                host, case = summary.hosts[index], case_id(test.id, dict(own))
                pci = ",".join(part.device.pci or "" for part in gpus_labelled(test.id, own, host))
                labels = {"host": host.name, "test": test.id, "case": case, "pci": pci}
                yield labels | {"name": series.name, "unit": series.unit}, median(values)
