"""The summary at the end of a run, and the description of a machine."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from planrunner.core.errors import ExitCode
from planrunner.core.idlist import format_id_list
from planrunner.core.machine import Machine
from planrunner.core.text import count, shorten
from planrunner.core.units import format_bytes
from planrunner.reports.analysis.explain import Explanation
from planrunner.reports.analysis.facts import outline, system_facts
from planrunner.reports.analysis.links import LinkTable, link_tables
from planrunner.reports.analysis.summary import Banner, Summary
from planrunner.reports.analysis.tally import FLAKY
from planrunner.reports.screen import STYLES, Screen, Span
from planrunner.reports.wording import duration, figure, first_line, listing
from planrunner.reports.write import JUNIT_FILE, PAGE_FILE

if TYPE_CHECKING:
    from planrunner.reports.analysis.fleet import Fleet

_MOST_ROWS = 20
_MOST_TABLES = 16
_MESSAGE_LINES = 30
_OUTPUT_LINES = 10


def print_summary(summary: Summary, out: Path, stream: TextIO) -> None:
    """What matters most comes last, where the eye lands."""
    screen = Screen(stream)
    _print_links(screen, summary)
    _print_skips(screen, summary)
    _print_flaky(screen, summary)
    _print_failures(screen, summary)
    if summary.fleet:
        _print_fleet(screen, summary.fleet)
    print_rows(
        screen,
        "What the failures have in common",
        [[f"{finding.scope}: {finding}"] for finding in summary.findings],
    )
    screen.line()
    print_banners(screen, summary.banners)
    _print_verdict(screen, summary)
    screen.line(f"Reports: {out / PAGE_FILE}, {out / JUNIT_FILE}")


def print_machine(machine: Machine, stream: TextIO, simulated: bool) -> None:
    screen = Screen(stream)
    screen.line((machine.hostname, "bold"), f": {outline(machine)}")
    if simulated:
        screen.line(("SIMULATED: this is not a description of real hardware.", STYLES["simulated"]))
    screen.table([[(name, "dim"), value] for name, value in system_facts(machine).items()])
    nodes: list[list[Span]] = [
        [
            str(node.id),
            format_id_list(node.cpus) or "-",
            _bytes(node.total_bytes) + _unusable(machine, node.id, node.total_bytes),
            _bytes(node.free_bytes),
            format_id_list(i for i, gpu in enumerate(machine.gpus) if gpu.node == node.id) or "-",
            " ".join(f"{distance:>3}" for distance in node.distances) or "unknown",
        ]
        for node in machine.nodes
    ]
    screen.heading("Nodes")
    screen.table([_captions("node", "CPUs", "memory", "free", "GPUs", "distances"), *nodes])
    gpus: list[list[Span]] = [
        [
            str(index),
            gpu.name,
            gpu.arch,
            gpu.pci or "unknown",
            "unknown" if gpu.node is None else str(gpu.node),
            _bytes(gpu.total_bytes),
            "yes" if gpu.supports_pools else "no",
        ]
        for index, gpu in enumerate(machine.gpus)
    ]
    if gpus:
        screen.heading("GPUs")
        screen.table([_captions("GPU", "name", "arch", "PCI", "node", "memory", "pools"), *gpus])
    print_rows(screen, "Blocked here", list(machine.blocked.items()))


def print_banners(screen: Screen, banners: Sequence[Banner]) -> None:
    for banner in banners:
        screen.line((f"{banner.kind.upper()}: ", STYLES[banner.kind]), banner.text)


def print_rows(screen: Screen, heading: str, rows: Sequence[Sequence[Span]]) -> None:
    """A section of bounded length, or nothing if there are no rows."""
    if rows:
        screen.heading(heading)
        screen.table(rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        screen.line(f"  ... and {len(rows) - _MOST_ROWS:,} more")


def _print_verdict(screen: Screen, summary: Summary) -> None:
    styles = {ExitCode.OK: "bold green", ExitCode.NOTHING_RAN: "bold yellow"}
    verdict = summary.verdict.upper() + " (simulated)" * summary.simulated
    hosts = f" on {count(len(summary.hosts), 'host')}" if summary.fleet else ""
    took = f" in {duration(summary.duration_s)}" if summary.duration_s else ""
    style = styles.get(summary.exit_code, "bold red")
    screen.line((verdict, style), f": {summary.tally}{hosts}{took}")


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
        screen.line(f"  {shorten(line, 1000)}")
    if len(lines) > _MESSAGE_LINES:
        screen.line(f"  ... and {count(len(lines) - _MESSAGE_LINES, 'more line')}")
    fields = about.fields()
    for number, line in enumerate(about.output_tail(_OUTPUT_LINES)):
        fields.append(("" if number else "output", f"| {line.expandtabs()}"))
    if about.rerun:
        fields.append(("rerun", about.rerun))
    screen.table([[(f"{caption:<8}", "dim"), text] for caption, text in fields])


def _print_skips(screen: Screen, summary: Summary) -> None:
    rows: list[list[Span]] = [
        [f"{skip.cases:>5,}", f"{first_line(skip.reason)} ({listing(list(skip.tests), 2)})"]
        for skip in summary.skips
    ]
    print_rows(screen, "Skipped", rows)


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
    print_rows(screen, "Flaky", rows)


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
    print_rows(screen, "Hosts that differ", differences)
    print_rows(screen, "Metric outliers", [[o.host, f"{o.case}: {o}"] for o in fleet.outliers])
    print_rows(
        screen,
        f"Hosts that need a look: {len(fleet.suspects):,} of {len(fleet.standings):,}",
        [[(host.name, STYLES[host.state]), "; ".join(host.reasons)] for host in fleet.suspects],
    )


def _print_links(screen: Screen, summary: Summary) -> None:
    for simulated in (False, True):
        hosts = {i for i, host in enumerate(summary.hosts) if host.simulated == simulated}
        tests = summary.tests.values() if hosts else ()
        tables = [table for test in tests for table in link_tables(test, hosts)]
        remarks = ", simulated" * simulated + ", median over hosts" * (len(hosts) > 1)
        for table in tables[:_MOST_TABLES]:
            _print_link_table(screen, table, remarks)
        if len(tables) > _MOST_TABLES:
            screen.line(f"... and {count(len(tables) - _MOST_TABLES, 'more table')}, in the page")


def _print_link_table(screen: Screen, table: LinkTable, remarks: str) -> None:
    unit = f" in {table.series.unit}" if table.series.unit else ""
    setting = f" ({table.setting})" if table.setting else ""
    screen.heading(f"{table.test}: {table.series.name}{unit}{remarks}{setting}")
    rows = [_captions("", *(f"GPU {gpu} " for gpu in table.gpus))]
    for node in table.nodes:
        cells: list[Span] = [(f"node {node}", "dim")]
        for link in (table.links.get((node, gpu)) for gpu in table.gpus):
            if link and link.out_of_bounds:
                cells.append((f"{figure(link.value)}!", STYLES["failed"]))
            else:
                cells.append(f"{figure(link.value)} " if link else "- ")
        rows.append(cells)
    screen.table(rows, numbers_from=1)
    if any(link.out_of_bounds for link in table.links.values()):
        screen.line(("  ! outside the plan's bounds", "dim"))


def _captions(*names: str) -> list[Span]:
    return [(name, "dim") for name in names]


def _bytes(size: int | None) -> str:
    return "unknown" if size is None else format_bytes(size) if size else "-"


def _unusable(machine: Machine, node: int, size: int | None) -> str:
    return " (not usable here)" if size and node not in machine.memory_nodes else ""
