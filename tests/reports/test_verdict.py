"""What scripts and monitors read: verdict.txt, bad-hosts.txt and the file for Prometheus."""

import re
import subprocess
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from planrunner.core.records import Cause, MissingRun
from planrunner.reports import prometheus
from planrunner.reports.verdict import LONGEST_VERDICT
from tests.support.needs import CACHE, ROOT, need
from tests.support.records import bandwidth, case, every_outcome, header, hostile_run, run

MISTAKE = case("p/typo", "error", message="there is no GPU 9", cause=Cause.MISTAKE)
FAILURE = case("p/ecc", "failed", {"gpu": 2}, message="3 errors\nmore")
HANG = case("p/copy", "error", {"gpu": 5}, message="GPU 5 hung: timed out", cause=Cause.HUNG_GPU)
FAULT = case("planrunner/run", "failed", message="found 7 GPUs")


@pytest.mark.parametrize(
    ("results", "verdict", "bad_hosts"),
    [
        ([run([case(), case("p/s", "skipped")])], "passed: 1 passed, 1 skipped", ""),
        ([run([case()], left_out=2)], "passed, with 2 cases left out: 1 passed", ""),
        ([run([case()], simulated=True)], "passed: 1 passed (simulated)", ""),
        ([run([case("p/s", "skipped")])], "nothing ran: 1 skipped", "node1\n"),
        ([run([FAILURE])], "GPU 2 (0000:c9:00.0): p/ecc: 3 errors", "node1\n"),
        (
            [run([MISTAKE], end=None)],
            "mistake in the plan: p/typo: there is no GPU 9",
            "node1\n",
        ),
        (
            [run([MISTAKE, FAILURE])],
            "GPU 2 (0000:c9:00.0): p/ecc: 3 errors; 2 bad cases in all",
            "node1\n",
        ),
        (
            [run([FAILURE, FAULT], tests=header([FAILURE]).tests)],
            "found 7 GPUs; 2 bad cases in all",
            "node1\n",
        ),
        (
            [run([FAILURE, HANG])],
            "GPU 5 hung: timed out, in p/copy; 2 bad cases in all",
            "node1\n",
        ),
        (
            [run([case()], "a"), MissingRun("gathered/b", "no journal")],
            "1 of 2 hosts failed (gathered/b); gathered/b: incomplete: no results: no journal",
            "b\n",
        ),
    ],
)
def test_the_verdict_tells_of_what_matters_most(report, results, verdict, bad_hosts):
    out = report(*results).out
    assert (out / "verdict.txt").read_text() == f"{verdict}\n"
    assert (out / "bad-hosts.txt").read_text() == bad_hosts


def test_the_verdict_is_one_short_printable_line_whatever_the_results_hold(report):
    out = report(hostile_run()).out
    for name in ("verdict.txt", "bad-hosts.txt"):
        (line,) = (out / name).read_text(encoding="utf-8").splitlines()
        assert line.isprintable() and len(line) <= LONGEST_VERDICT


def samples(path):
    families = text_string_to_metric_families(path.read_text(encoding="utf-8"))
    return [sample for family in families for sample in family.samples]


def values(path, name, /, **labels):
    named = (each for each in samples(path) if each.name == f"planrunner_{name}")
    return [each.value for each in named if labels.items() <= each.labels.items()]


def promtool(*arguments, **options):
    program = CACHE / "promtool"
    need(program.exists(), "promtool")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_prometheus_gets_the_status_the_counts_and_each_figure_by_address(report, tmp_path):
    rounds = [
        replace(each, repetition=number)
        for number, speed in enumerate((10, 11, 19), 1)
        for each in bandwidth(lambda row, speed=speed: speed if row["gpu"] == 7 else 25, least=20)
    ]
    path = tmp_path / "collector" / "planrunner.prom"
    prometheus.write_prometheus(path, 1, 1234.0, report(run(rounds)).summary)
    assert values(path, "exit_status") + values(path, "finish_time_seconds") == [1, 1234]
    assert values(path, "cases", status="failed") + values(path, "cases", status="error") == [24, 0]
    assert values(path, "gpu_bad_cases") == [0] * 7 + [24]
    assert values(path, "metric", pci="0000:dd:00.0", unit="GB/s") == [11] * 8
    assert [each.name for each in path.parent.iterdir()] == [path.name]


def test_figures_beyond_the_limit_are_counted(report, tmp_path, monkeypatch):
    monkeypatch.setattr(prometheus, "_MOST_FIGURES", 10)
    prometheus.write_prometheus(path := tmp_path / "p.prom", 0, 0, report(run(bandwidth())).summary)
    assert (len(values(path, "metric")), values(path, "metrics_left_out")) == (10, [54])


def test_promtool_accepts_the_file_whatever_the_results_hold(report, tmp_path):
    results = (hostile_run(), run(every_outcome() + bandwidth(), "b"), MissingRun('c"\\', "\n"))
    prometheus.write_prometheus(path := tmp_path / "p.prom", 1, 0, report(*results).summary)
    promtool("check", "metrics", input=path.read_text(encoding="utf-8"), encoding="utf-8")
    assert values(path, "simulated", host='c"\\') == [0]
    page = (ROOT / "docs/health-check.md").read_text(encoding="utf-8")
    prometheus.withdraw_pass(meanwhile := tmp_path / "meanwhile.prom", 0)
    written = {each.name for file in (path, meanwhile) for each in samples(file)}
    assert set(re.findall(r"planrunner_\w+", page)) == written
    (tmp_path / "rules.yaml").write_text(re.search(r"groups:.*?(?=```)", page, re.DOTALL)[0])
    promtool("check", "rules", tmp_path / "rules.yaml")
