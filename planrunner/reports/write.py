"""Writes junit.xml and report.html, in one pass over the journals."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from planrunner.core.records import Result
from planrunner.reports.analysis.merge import merge
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.files import replacing

JUNIT_FILE = "junit.xml"
PAGE_FILE = "report.html"
COMPARISON_FILE = "compare.html"


def withdraw_reports(out: Path) -> None:
    """If no new verdict follows, an earlier one must not be left looking current."""
    for name in (JUNIT_FILE, PAGE_FILE):
        (out / name).unlink(missing_ok=True)


def load_writers() -> None:
    """For a caller with time to spare: do the imports that `write_reports` would."""
    for module in ("junit.writer", "page.report"):
        import_module(f"planrunner.reports.{module}")


def write_reports(results: Sequence[Result], out: Path, all_shards: bool | None = None) -> Summary:
    """Merge the results and report on them. See `merge` for `all_shards`."""
    from planrunner.reports.junit.writer import JUnitWriter
    from planrunner.reports.page.data import Notes
    from planrunner.reports.page.report import write_page

    withdraw_reports(out)
    hosts = merge(results, all_shards)
    summary, notes = Summary(hosts), Notes()
    with replacing(out / JUNIT_FILE) as file:
        junit = JUnitWriter(file, hosts)
        with junit.document():
            for index, host in enumerate(hosts):
                with junit.suite(host):
                    for case in host.cases():
                        junit.add(case, host)
                        summary.add(case, index, notes.add(case, index))
    write_page(summary, notes, out / PAGE_FILE)
    return summary
