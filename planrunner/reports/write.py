"""Writes every report, in one pass over the journals."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from planrunner.core.records import Result
from planrunner.reports.analysis.merge import merge
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.files import replacing
from planrunner.reports.verdict import bad_hosts, verdict_line

JUNIT_FILE = "junit.xml"
PAGE_FILE = "report.html"
VERDICT_FILE = "verdict.txt"
BAD_HOSTS_FILE = "bad-hosts.txt"
REPORT_FILES = (JUNIT_FILE, PAGE_FILE, VERDICT_FILE, BAD_HOSTS_FILE)
COMPARISON_FILE = "compare.html"


def withdraw_reports(out: Path) -> None:
    """Delete earlier reports, so that they do not look current if no new ones follow."""
    for name in REPORT_FILES:
        (out / name).unlink(missing_ok=True)


def withdraw_verdict(out: Path) -> None:
    """Remove only the files that scripts read."""
    for name in (VERDICT_FILE, BAD_HOSTS_FILE):
        (out / name).unlink(missing_ok=True)


def load_writers() -> None:
    """Import the writers ahead of `write_reports`, while the caller has time to spare."""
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
                    junit.conclude(host, summary.finish(index))
    write_page(summary, notes, out / PAGE_FILE)
    _write_lines(out / BAD_HOSTS_FILE, bad_hosts(summary))
    _write_lines(out / VERDICT_FILE, [verdict_line(summary)])
    return summary


def _write_lines(path: Path, lines: Sequence[str]) -> None:
    with replacing(path) as file:
        file.writelines(f"{line}\n".encode() for line in lines)
