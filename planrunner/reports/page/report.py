"""report.html. Templates lay out the verdict and its reasons; scripts add the grids and plots."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from planrunner.core.records import Json
from planrunner.reports.analysis.facts import outline, system_facts
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.page.data import Notes, as_text, page_data
from planrunner.reports.page.rendering import render


def write_page(summary: Summary, notes: Notes, path: Path) -> None:
    host = _typical_host(summary)
    header = host.header if host else None
    test_numbers = {test: number for number, test in enumerate(summary.tests)}
    render(
        "report.html",
        path,
        summary=summary,
        plans=_plan_names(summary),
        host=host,
        header=header,
        machine_outline=outline(header.machine) if header else "",
        facts=system_facts(header.machine) if header else {},
        diagnosis=None if summary.fleet else summary.diagnoses.get(0),
        test_numbers=test_numbers,
        data=page_data(summary, notes) | {"findings": _findings(summary, test_numbers)},
    )


def _typical_host(summary: Summary) -> Host | None:
    """The machine to draw. In a fleet, one that differs least from the majority."""
    differences = summary.fleet.differences if summary.fleet else []
    oddness = Counter(name for d in differences for names in d.others.values() for name in names)
    present = [host for host in summary.hosts if host.runs]
    return min(present, key=lambda host: oddness[host.name], default=None)


def _plan_names(summary: Summary) -> list[str]:
    tests = (test for host in summary.hosts for test in host.outlines)
    return list(dict.fromkeys(test.partition("/")[0] for test in tests))


def _findings(summary: Summary, test_numbers: dict[str, int]) -> list[Json]:
    hosts = {host.name: number for number, host in enumerate(summary.hosts)}
    return [
        {
            "tests": [test_numbers[test] for test in finding.tests],
            "host": None if finding.host is None else hosts[finding.host],
            "conditions": as_text([[c.axis, sorted(c.labels)] for c in finding.conditions]),
        }
        for finding in summary.findings
    ]
