"""The summary at the end of a run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from planrunner.core.errors import ExitCode
from planrunner.core.text import count, shorten
from planrunner.reports.analysis.explain import Explanation
from planrunner.reports.analysis.facts import runtime_outline
from planrunner.reports.analysis.realism import mark
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.analysis.tally import FLAKY
from planrunner.reports.screen import STYLES, Screen, Span
from planrunner.reports.terminal.expectations import print_expectations
from planrunner.reports.wording import duration, first_line, listing
from planrunner.reports.write import JUNIT_FILE, PAGE_FILE

if TYPE_CHECKING:
    from planrunner.reports.analysis.fleet import Fleet

_MESSAGE_LINES = 30
_TRACE_LINES = 6
_OUTPUT_LINES = 10
_MOST_LOGS = 3
_MOST_RUNTIMES = 3


def print_summary(summary: Summary, out: Path, stream: TextIO, all_metrics: bool = False) -> None:
    """Print the summary, with what matters most at the end, where it stays on the screen."""
    screen = Screen(stream)
    if any(test.series for test in summary.tests.values()):
        from planrunner.reports.terminal.metrics import print_metrics

        print_metrics(screen, summary, all_metrics)
    _print_skips(screen, summary)
    _print_flaky(screen, summary)
    _print_failures(screen, summary)
    print_expectations(screen, summary.expectations)
    _print_logs(screen, summary)
    if summary.fleet:
        _print_fleet(screen, summary.fleet)
    screen.section(
        "Where each test fails",
        [[f"{finding.scope}: {finding}"] for finding in summary.findings],
    )
    _print_failing_gpus(screen, summary)
    screen.line()
    _print_runtime(screen, summary)
    if summary.expectations:
        screen.prose("Expectations: ", str(summary.expectations))
    screen.banners(summary.banners)
    if summary.finding:
        screen.prose(("FINDING: ", STYLES["failed"]), summary.finding)
    _print_verdict(screen, summary)
    screen.line(f"Reports: {out / PAGE_FILE}, {out / JUNIT_FILE}")


def _print_failing_gpus(screen: Screen, summary: Summary) -> None:
    rows = [
        [count(failures, "failure"), f"{host.name}: {part}, {part.device.name}"]
        for host, part, failures in summary.failing_gpus
        if part.device.where
    ]
    screen.section("GPUs in the failed cases", rows)


def _print_runtime(screen: Screen, summary: Summary) -> None:
    """Which runtime was tested, with the hosts if they did not all load the same one."""
    holders: dict[str, dict[str, None]] = {}
    for host in summary.hosts:
        for machine in (run.header.machine for run in host.runs if run.header.machine.libraries):
            holders.setdefault(runtime_outline(machine), {})[host.name] = None
    for runtime, names in sorted(holders.items(), key=lambda item: -len(item[1]))[:_MOST_RUNTIMES]:
        where = "" if len(names) == len(summary.hosts) else f" on {listing(list(names), 3)}"
        screen.prose(f"Runtime{where}: ", runtime)
    if len(holders) > _MOST_RUNTIMES:
        screen.line(f"... and {count(len(holders) - _MOST_RUNTIMES, 'more runtime')}")


def _print_verdict(screen: Screen, summary: Summary) -> None:
    styles = {ExitCode.OK: "bold green", ExitCode.NOTHING_RAN: "bold yellow"}
    verdict = summary.verdict.upper() + mark(summary.hosts)
    hosts = f" on {count(len(summary.hosts), 'host')}" if summary.fleet else ""
    took = f" in {duration(summary.duration_s)}" if summary.duration_s else ""
    style = styles.get(summary.exit_code, "bold red")
    screen.prose((verdict, style), f": {_counts(summary)}{hosts}{took}")


def _counts(summary: Summary) -> str:
    tally = summary.case_tally
    if not (not_run := summary.cases_not_run):
        return str(tally)
    return f"{tally}, {not_run:,} not run" if tally.total() else f"{not_run:,} not run"


def _print_failures(screen: Screen, summary: Summary) -> None:
    examples = summary.failures
    for example in examples:
        _print_failure(screen, example.explanation, name_host=bool(summary.fleet))
    if more := summary.failure_count - len(examples):
        screen.line()
        screen.line(f"... and {count(more, 'more failure')}, in the reports")


def _print_failure(screen: Screen, about: Explanation, name_host: bool) -> None:
    status = about.case.status.value
    name = f"{about.host.name}: {about.case.name}" if name_host else about.case.name
    screen.line()
    screen.line((f"{status.upper()} ", STYLES[status]), (name, "bold"))
    lines = about.message.expandtabs().split("\n")
    for line in lines[:_MESSAGE_LINES]:
        screen.prose("  ", shorten(line, 1000))
    if len(lines) > _MESSAGE_LINES:
        screen.line(f"  ... and {count(len(lines) - _MESSAGE_LINES, 'more line')}")
    for caption, text in about.fields():
        screen.prose(_caption(caption), text)
    for number, line in enumerate(about.trace(_TRACE_LINES)):
        screen.line(_caption("" if number else "calls"), line)
    for number, line in enumerate(about.output_tail(_OUTPUT_LINES)):
        screen.line(_caption("" if number else "output"), f"| {line.expandtabs()}")
    if about.rerun:
        screen.line(_caption("rerun"), about.rerun)
    if about.export:
        screen.line(_caption("export"), about.export)


def _caption(text: str) -> Span:
    return f"  {text:<8}  ", "dim"


def _print_skips(screen: Screen, summary: Summary) -> None:
    rows: list[list[Span]] = [
        [f"{skip.cases:>5,}", f"{first_line(skip.reason)} ({listing(list(skip.tests), 2)})"]
        for skip in summary.skips
    ]
    screen.section("Skipped", rows)


def _print_flaky(screen: Screen, summary: Summary) -> None:
    rows = []
    for about in (example.explanation for example in summary.flaky):
        case = about.case
        host = f"{about.host.name}: " if summary.fleet else ""
        first = shorten(first_line(case.attempts[0].message), 200)
        ending = f"{case.status.value} on try {len(case.attempts) + 1}"
        rows.append([f"{host}{case.name}: {ending}, after: {first}"])
    if (more := summary.tally[FLAKY] - len(rows)) > 0:
        rows.append([f"... and {more:,} more"])
    screen.section("Flaky", rows)


def _print_logs(screen: Screen, summary: Summary) -> None:
    for host in [host for host in summary.hosts if host.log_tail][:_MOST_LOGS]:
        screen.section(f"The log of {host.name} ends", [[f"| {line}"] for line in host.log_tail])


def _print_fleet(screen: Screen, fleet: Fleet) -> None:
    differences = [
        [
            difference.fact,
            f"{value} on {listing(names, 4)}"
            + (f"; most have {difference.usual}" if difference.usual else ""),
        ]
        for difference in fleet.differences
        for value, names in difference.others.items()
    ]
    screen.section("Hosts that differ", differences)
    screen.section("Metric outliers", [[o.host, f"{o.case}: {o}"] for o in fleet.outliers])
    screen.section(
        f"Hosts that need a look: {len(fleet.suspects):,} of {len(fleet.standings):,}",
        [[(host.name, STYLES[host.state]), "; ".join(host.reasons)] for host in fleet.suspects],
    )
