import io
import os
import threading

import pytest

from planrunner.core.records import Metric, RunEnd
from planrunner.reports.progress import open_progress
from planrunner.reports.terminal import print_machine, print_summary
from tests.support.records import (
    HOSTILE_SHOWN,
    bandwidth,
    between_peers,
    by_size,
    case,
    every_outcome,
    header,
    hostile_run,
    machine,
    matrix,
    misplaced,
    rates,
    rows,
    run,
)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture(autouse=True)
def ordinary_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("CI", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def show_progress(cases, stream, **changes):
    clock = Clock()
    with open_progress(header(cases, **changes), stream, clock) as progress:
        for record in cases:
            clock.now += 0.001
            progress.case(record)
            progress.tick()


def test_a_failure_says_what_where_and_how_to_rerun(report):
    assert (
        "FAILED numa/pinned[gpu=3]\n"
        "  1 of 1,024 pages on node 0, wanted node 2; first at page 1,023\n"
        "  on        GPU 3 (0000:cd:00.0)\n"
        "  expected  1,024 pages on node 2\n"
        "  found     1,023 on node 2\n"
        "  at        plans/numa.yaml:25 numa.expect, in thread 1\n"
        "  output    | runtime: pinning 4 MiB\n"
        "  rerun     planrunner run plans/numa.yaml --case 'numa/pinned[gpu=3]'\n"
    ) in report(run([misplaced(row={"gpu": 3})])).terminal


def test_crashes_skips_and_flaky_cases_are_all_shown(report):
    text = report(run(every_outcome())).terminal
    assert "threads   thread 0 and thread 1: running at line 22, hip.host_malloc" in text
    assert "1  no GPU (p/skips)" in text
    assert "p/flakes: passed on try 3, after: first try" in text
    assert "FAILED: 2 failed, 1 error, 2 passed (1 flaky), 1 xfailed, 1 skipped in 1.50 s" in text


def test_thousands_of_failures_are_summed_up_and_hide_no_other_kind(report):
    cases = matrix(lambda row: row["gpu"] == 1, gpu=range(2), i=range(2000))
    text = report(run([*cases, case("p/late", "error", message="hung")])).terminal
    assert len(text.splitlines()) < 40
    assert "ERROR p/late" in text
    assert "... and 1,998 more failures" in text
    assert "numa/pinned: all 2,000 cases run with gpu=1 failed, and no others did" in text


def test_bandwidth_is_a_table_of_nodes_by_gpus(report):
    cases = bandwidth(lambda row: 12.5 if row["gpu"] == 1 else 25 + row["node"], least=20)
    lines = report(run(cases, simulated=True)).terminal.splitlines()
    start = lines.index("bandwidth/copy: bandwidth in GB/s, simulated (direction=d2h)")
    assert lines[start + 1].split()[:4] == ["GPU", "0", "GPU", "1"]
    assert lines[start + 4].split() == ["node", "2", "27", "12.5!", *["27"] * 6]


@pytest.mark.parametrize(
    ("gpus", "nodes", "shared", "columns", "figures"),
    [
        ([0], [2], "node 2", "GPU 0", "27"),
        ([0, 1], [2], "node 2", "GPU 0 GPU 1", "27 12.5!"),
        ([0], [1, 2], "GPU 0", "node 1 node 2", "26 27"),
    ],
)
def test_one_node_or_one_gpu_needs_a_single_table(report, gpus, nodes, shared, columns, figures):
    cases = bandwidth(lambda row: 12.5 if row["gpu"] == 1 else 25 + row["node"], least=20)
    cases = [c for c in cases if c.params["gpu"] in gpus and c.params["node"] in nodes]
    lines = [" ".join(line.split()) for line in report(run(cases)).terminal.splitlines()]
    assert lines[1:5] == [
        f"bandwidth/copy: bandwidth in GB/s ({shared})",
        f"direction {columns}",
        f"h2d {figures}",
        f"d2h {figures}",
    ]


@pytest.mark.parametrize(
    ("cases", "table"),
    [
        (
            between_peers(),
            ["peer 0 peer 1 peer 2", "GPU 0 - 1 2", "GPU 1 10 - 12", "GPU 2 20 21 -"],
        ),
        (by_size(gpus=2), ["GPU 0 GPU 1", "64KiB 6 12", "512KiB 16 32", "1GiB 24 48"]),
        (by_size(gpus=1), ["64KiB 512KiB 1GiB", "6 16 24"]),
    ],
)
def test_figures_by_peer_or_by_size_are_tables_too(report, cases, table):
    lines = [" ".join(line.split()) for line in report(run(cases)).terminal.splitlines()]
    assert lines[2 : 2 + len(table)] == table
    assert "Metrics" not in lines


def test_many_tables_are_left_to_the_page_unless_the_run_is_for_measuring(report):
    pairs = rows(gpu=range(8), peer=range(8))
    cases = [each for n in range(4) for each in rates(f"peer/t{n}", len, pairs)]
    assert report(run(cases)).terminal.count("GPU 7 ") == 4
    assert "GPU 2 " in report(run([case(), *between_peers()])).terminal
    reports = report(run([case(), *cases]))
    assert reports.terminal.splitlines()[1].startswith("Metrics: the page has 256 figures from 4 ")
    assert len(reports.terminal.splitlines()) == 5
    print_summary(reports.summary, reports.out, stream := io.StringIO(), all_metrics=True)
    assert stream.getvalue().count("GPU 7 ") == 4


def test_hostile_text_cannot_steer_the_terminal(report):
    text = report(hostile_run("a"), hostile_run("b")).terminal
    assert HOSTILE_SHOWN in text
    assert text.replace("\n", "").isprintable()


def test_a_stream_that_knows_only_ascii_gets_escapes(report):
    reports = report(hostile_run())
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_summary(reports.summary, reports.out, stream)
    assert rb"\u202e\xe9" in stream.buffer.getvalue()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_has_colour_unless_it_is_declined(report, monkeypatch, no_color, coloured):
    monkeypatch.setenv("NO_COLOR", no_color)
    reports, stream = report(run(every_outcome())), Terminal()
    print_summary(reports.summary, reports.out, stream)
    assert ("\x1b[" in stream.getvalue()) == coloured
    assert "\x1b" not in reports.terminal


def test_plain_progress_has_a_line_for_each_test_and_not_for_each_pass():
    stream = io.StringIO()
    cases = [*matrix(), misplaced("p/other")]
    show_progress(cases, stream, simulated=True, topology="gh200", notes=["mind the gap"])
    assert stream.getvalue().splitlines() == [
        "577 cases on node1 (simulated): 4 nodes, 64 CPUs, 8 x MI250X; backend hip",
        "FAILED  p/other: 1 of 1,024 pages on node 0, wanted node 2; first at page 1,023",
        "passed  numa/pinned: 576 passed",
        "failed  p/other: 1 failed",
    ]


def test_a_long_run_does_not_keep_its_banners_for_the_summary():
    stream, clock = io.StringIO(), Clock()
    long = header(planned=1, simulated=True, topology="gh200", notes=["mind the gap"])
    with open_progress(long, stream, clock) as progress:
        for clock.now in (20, 21):
            progress.tick()
    assert stream.getvalue().splitlines()[1:] == [
        "SIMULATED: The whole machine (gh200) is simulated. "
        "These results say nothing about real hardware.",
        "NOTE: mind the gap",
    ]


def test_the_test_that_a_run_stopped_in_is_not_called_passed():
    stream = io.StringIO()
    show_progress([case("p/a"), case("p/b")], stream, planned=3)
    assert stream.getvalue().splitlines()[1:] == ["passed  p/a: 1 passed", "stopped p/b: 1 passed"]


def test_a_flood_of_failures_does_not_flood_the_log():
    stream = io.StringIO()
    show_progress(matrix(lambda row: True), stream)
    assert len(stream.getvalue().splitlines()) == 13


def test_a_slow_run_reports_finished_tests_and_shows_that_it_is_alive():
    stream, clock = io.StringIO(), Clock()
    with open_progress(header(planned=5), stream, clock) as progress:
        progress.case(case("p/a"))
        progress.case(case("p/b"))
        clock.now = 31
        progress.tick()
        progress.tick()
        assert stream.getvalue().splitlines()[1:] == [
            "passed  p/a: 1 passed",
            "... 2 of 5 done after 31.0 s: 2 passed",
        ]


def test_a_terminal_gets_a_bar_and_no_thread_is_started(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("started a thread"))
    stream = Terminal()
    show_progress(matrix(), stream)
    assert "/576" in stream.getvalue()


def test_ci_gets_plain_lines_even_on_a_terminal(monkeypatch):
    monkeypatch.setenv("CI", "true")
    stream = Terminal()
    show_progress(matrix(), stream)
    assert "/576" not in stream.getvalue()


def test_a_reader_that_goes_away_does_not_end_the_run():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as stream:
        show_progress([misplaced()], stream)
        assert stream.write("more") == 4


def test_a_machine_is_described_node_by_node():
    stream = io.StringIO()
    blocked = {"move": "add CAP_SYS_NICE"}
    print_machine(machine(backend="sim", memory_nodes=(1,), blocked=blocked), stream)
    lines = [" ".join(line.split()) for line in stream.getvalue().splitlines()]
    assert lines[1].startswith("SIMULATED")
    assert "0 0-15 126 GiB (not usable here) 120 GiB dram 4-5 10 12 12 12" in lines
    assert "7 MI250X gfx90a 0000:dd:00.0 2 64 GiB yes" in lines
    assert "move add CAP_SYS_NICE" in lines


def test_a_metric_without_a_table_of_nodes_by_gpus_gets_a_line(report):
    cases = [
        case("p/pool", row={"gpu": gpu}, metrics={"trim": Metric(seconds, "s")})
        for gpu, seconds in enumerate([2.83e-5, 7.41e-6, 9.59e-6])
    ]
    cases.append(case("p/load", metrics={"time": Metric(1.5, "ms")}))
    assert report(run(cases, simulated=True)).terminal.splitlines()[1:4] == [
        "Metrics (simulated)",
        "  p/pool  trim  median 9.59e-6 s, from 7.41e-6 [gpu=1] to 2.83e-5 [gpu=0]",
        "  p/load  time  1.50 ms",
    ]


def test_of_many_metrics_those_out_of_bounds_are_shown(report):
    metrics = {f"m{n}": Metric(n, max=98) for n in range(100)}
    lines = report(run([case("p/a", metrics=metrics)])).terminal.splitlines()
    assert lines[2] == "  p/a  m99  99; 1 outside the plan's bounds"
    assert lines[22] == "  ... and 80 more"


@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [
        (["failed"], "FAILED: 1 failed, 7 not run"),
        (["error", "passed"], "FAILED: 1 error, 1 passed, 6 not run"),
        ([], "INCOMPLETE: 8 not run"),
    ],
)
def test_a_stopped_run_counts_the_cases_that_were_left(report, statuses, verdict):
    cases = [case(f"p/{status}", status) for status in statuses]
    reports = report(run(cases, planned=8, end=RunEnd(1, stopped="--fail-fast")))
    assert verdict in reports.terminal.splitlines()
    assert "planrunner/run[incomplete run]" in reports.junit_cases


def test_prose_breaks_between_words_and_what_is_pasted_stays_whole(report, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    prose, command = "something misplaced " * 9, "`planrunner run plans/numa.yaml --backend sim`"
    failed = misplaced(row={"flags": "a b " * 20 + "c"}, message=prose)
    reports, stream = report(run([failed], notes=[prose + command])), Terminal()
    print_summary(reports.summary, reports.out, stream)
    *lines, _paths = stream.getvalue().splitlines()
    assert [line for line in lines if len(line) > 80] == [
        f"FAILED {failed.id}",
        f"  rerun     planrunner run plans/numa.yaml --case '{failed.id}'",
    ]
    assert command in stream.getvalue()
    assert stream.getvalue().split() == reports.terminal.split()


def test_a_list_of_ids_cannot_be_read_as_a_count():
    stream = io.StringIO()
    print_machine(machine(memory_nodes=(0,)), stream)
    lines = {" ".join(line.split()) for line in stream.getvalue().splitlines()}
    assert {"Usable memory node 0", "Usable processors CPUs 0-63"} <= lines
