"""Runs of the real runtime over emulated GPUs: what they are called, and what is not judged."""

import re
from io import StringIO

import pytest

from planrunner.core.errors import CommandError
from planrunner.core.records import Metric
from planrunner.reports.compare import compare, write_comparison
from planrunner.reports.progress import open_progress
from planrunner.reports.terminal import print_machine
from tests.reports.printing import printed
from tests.support.records import bandwidth, case, machine, misplaced, run

MARK = "(real runtime, emulated GPUs)"
WARNING = "The runtime is real and the GPUs are not."


def emulated(cases, host="node1"):
    return run(cases, host, backend="emulated", simulated=True, machine=machine(backend="emulated"))


def visible(page):
    return re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", "", page)


def test_every_report_says_that_the_runtime_is_real_and_the_gpus_are_not(report):
    reports = report(emulated([misplaced(), *bandwidth()]))
    assert f"FAILED {MARK}" in reports.terminal and f"EMULATED: {WARNING}" in reports.terminal
    assert f"Failed {MARK}" in visible(reports.page) and WARNING in reports.page
    suite = reports.junit.find("testsuite")
    properties = {each.get("name"): each.get("value") for each in suite.iter("property")}
    assert (reports.junit.get("name"), suite.get("name")) == (f"planrunner {MARK}", f"node1 {MARK}")
    assert properties["simulated"] == "true" and properties["warning"].startswith(WARNING)
    junit = "".join(suite.itertext())
    assert "the runtime was real and the GPUs were emulated" in junit
    assert "bandwidth = 25 GB/s (emulated, timings not judged)" in junit
    assert "simulat" not in (reports.terminal + visible(reports.page) + junit).lower()


def test_the_progress_line_and_the_machine_say_so_too():
    header, stream = emulated([case()]).header, StringIO()
    with open_progress(header, stream):
        print_machine(header.machine, stream)
    progress, _, warning, *_ = stream.getvalue().splitlines()
    assert progress.startswith(f"1 case on node1 {MARK}")
    assert warning.startswith("EMULATED: the runtime") and warning.endswith("the GPUs are not.")


def test_the_terminal_holds_no_emulated_figure_against_a_bound(report):
    lone = case(metrics={"rate": Metric(1, min=20)})
    terminal = report(emulated([lone, *bandwidth(lambda row: 1, least=20)])).terminal
    assert "in GB/s, emulated, timings not judged" in terminal
    assert "Metrics (emulated, timings not judged)" in terminal
    assert "outside the plan's bounds" not in terminal and "1!" not in terminal


@pytest.mark.parametrize("speed", [1, 25, 500])
def test_emulated_figures_are_not_compared_even_with_each_other(tmp_path, speed):
    comparison = compare([emulated(bandwidth())], [emulated(bandwidth(lambda row: speed))], 0.05)
    assert (comparison.exit_code, comparison.metrics, comparison.steady_metrics) == (0, [], 0)
    write_comparison(comparison, tmp_path / "compare.html")
    page = visible((tmp_path / "compare.html").read_text(encoding="utf-8"))
    for text in (printed(comparison), page):
        assert MARK in text and WARNING in text and "64 figures measured on emulated GPUs" in text
        assert not re.search("worse|better|simulat", text, re.IGNORECASE)


@pytest.mark.parametrize("new", [misplaced(metrics={"rate": Metric(1)}), case()])
def test_an_emulated_run_still_regresses_by_losing_a_pass_or_a_measurement(new):
    old = case(metrics={"rate": Metric(1)})
    assert compare([emulated([old])], [emulated([new])], 0.05).exit_code == 1


@pytest.mark.parametrize(
    ("other", "why"),
    [
        (run([case()]), "says nothing about real GPUs"),
        (run([case()], backend="sim", simulated=True), "only the emulated one tested a real"),
    ],
)
def test_an_emulated_run_is_compared_with_no_other_kind(other, why):
    for old, new in ((other, emulated([case()])), (emulated([case()]), other)):
        with pytest.raises(CommandError, match=f"is emulated.*{why}"):
            compare([old], [new], 0.05)


def test_no_emulated_host_is_an_outlier_or_makes_one(report):
    speeds = [1, 1, 1, 1, 0.1, 9]
    hosts = [emulated(bandwidth(lambda row, s=s: s), f"e{n}") for n, s in enumerate(speeds)]
    reports = report(*hosts, run(bandwidth(), "sim", backend="sim", simulated=True))
    assert reports.summary.fleet.outliers == []
    assert "PASSED (real runtime, emulated GPUs; simulated)" in reports.terminal
