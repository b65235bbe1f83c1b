"""`compare` succeeds only on evidence, and says what it did not compare."""

from html import unescape

import pytest

from planrunner.core.records import MissingRun, RunEnd
from planrunner.reports.compare import compare, write_comparison
from tests.reports.printing import printed, squeezed
from tests.support.cli import planrunner, write_plan
from tests.support.records import case, run

A, B = case("p/a"), case("p/b")
B_FAILS, B_SKIPS = case("p/b", "failed"), case("p/b", "skipped")
BAD_EXIT = case("planrunner/run[exit after p/b]", "error", suspects=["p/b"])
WHOLE = run([A, B])
WRONG = run([case("planrunner/run[expect-gpus]", "failed"), A, B], end=RunEnd(3))
KILLED = run([A], planned=2, end=None)
NARROW = run([A], selection=["-k", "a or c"], left_out=1)
HALF, OTHER_HALF = run([A], shard=(1, 2)), run([B], shard=(2, 2))
IN_PART = "No regression in what was compared"

SIDES = {
    "the same": ([WHOLE], [WHOLE], "No regression", 0),
    "all shards": ([HALF, OTHER_HALF], [WHOLE], "No regression", 0),
    "a known failure": ([run([A, B_FAILS])], [run([A, B_FAILS])], "No regression", 0),
    "the machine went wrong": ([WHOLE], [WRONG], "Regressed", 1),
    "the machine stayed wrong": ([WRONG], [WRONG], "Wrong machine", 3),
    "the machine was mended": ([WRONG], [WHOLE], "No regression", 0),
    "another host fails": ([WHOLE], [WHOLE, run([A, B_FAILS], "x")], "Inconclusive", 1),
    "another host is lost": ([WHOLE], [WHOLE, MissingRun("x", "down")], "Incomplete", 1),
    "another host is idle": ([WHOLE], [WHOLE, run([B_SKIPS], "x")], "Incomplete", 1),
    "another host passes": ([WHOLE], [WHOLE, run([A, B], "x")], IN_PART, 0),
    "a failing host is dropped": ([WHOLE, run([B_FAILS], "x")], [WHOLE], IN_PART, 0),
    "a host is given twice": ([WHOLE], [WHOLE, WHOLE], "Incomplete", 1),
    "old was killed, new fails": ([KILLED], [run([A, B_FAILS])], "Inconclusive", 1),
    "old was killed, new passes": ([KILLED], [WHOLE], IN_PART, 0),
    "both were killed": ([KILLED], [KILLED], "Incomplete", 1),
    "new died in a known failure": ([run([A, B_FAILS])], [KILLED], "Incomplete", 1),
    "new died in its second round": ([WHOLE], [run([A, B], planned=4, end=None)], "Incomplete", 1),
    "old is a shard, new fails": ([HALF], [run([A, B_FAILS])], "Inconclusive", 1),
    "both are a shard": ([HALF], [HALF], IN_PART, 0),
    "old is narrowed, new fails": ([NARROW], [run([A, B_FAILS])], "Inconclusive", 1),
    "old is narrowed, the machine went wrong": ([NARROW], [WRONG], "Regressed", 1),
    "new is narrowed past a pass": ([WHOLE], [NARROW], "Regressed", 1),
    "new is narrowed past a failure": ([run([A, B_FAILS])], [NARROW], IN_PART, 0),
    "both are narrowed": ([NARROW], [NARROW], IN_PART, 0),
    "a worker now exits badly": ([WHOLE], [run([A, B, BAD_EXIT], planned=2)], "Regressed", 1),
    "a failure is skipped": ([run([A, B_FAILS])], [run([A, B_SKIPS])], IN_PART, 0),
    "a failure is dropped": ([run([A, B_FAILS])], [run([A])], IN_PART, 0),
    "a new test fails": ([run([A])], [run([A, B_FAILS])], "No regression, but new failures", 0),
    "old ran nothing": ([run([B_SKIPS])], [run([B])], "Nothing to compare", 5),
    "new ran nothing": ([run([B_FAILS])], [run([B_SKIPS])], "Nothing to compare", 5),
    "no case is shared": ([run([B_FAILS])], [run([A])], "Nothing to compare", 5),
}


@pytest.mark.parametrize(("old", "new", "verdict", "exit_code"), SIDES.values(), ids=SIDES)
def test_the_verdict(tmp_path, old, new, verdict, exit_code):
    comparison = compare(old, new, 0.05)
    assert comparison.exit_code == exit_code
    assert printed(comparison).splitlines()[-1].startswith(f"{verdict.upper()}: ")
    write_comparison(comparison, tmp_path / "compare.html")
    page = (tmp_path / "compare.html").read_text(encoding="utf-8")
    assert f"<h1>{verdict}</h1>" in page
    assert ('class="verdict passed"' in page) == (verdict == "No regression")


def test_what_was_not_compared_is_listed(tmp_path):
    idle = case("p/c", "skipped")
    old, new = [run([A, B_FAILS, idle])], [run([A, B_SKIPS, idle]), run([A, B], "x")]
    comparison = compare(old, new, 0.05)
    write_comparison(comparison, tmp_path / "compare.html")
    page = (tmp_path / "compare.html").read_text(encoding="utf-8")
    for line in (
        "1 case that ran only in Old",
        "1 host only in New: x",
        "2 cases that ran only in New",
        "1 skipped case that ran on neither side",
    ):
        assert line in squeezed(printed(comparison)) and line in page
    assert "1 that failed and did not run again" in comparison.digest


def test_a_selection_and_what_it_left_out_are_in_every_output(tmp_path, report):
    comparison, reports = compare([NARROW], [WHOLE], 0.05), report(NARROW)
    write_comparison(comparison, tmp_path / "compare.html")
    page = (tmp_path / "compare.html").read_text(encoding="utf-8")
    words = "the selection -k 'a or c' left out 1 case"
    assert f"Old: {words}" in printed(comparison) and f"Old: {words}" in unescape(page)
    assert words in unescape(reports.page)
    properties = {each.get("name"): each.get("value") for each in reports.junit.iter("property")}
    assert (properties["selection"], properties["left_out"]) == ("-k 'a or c'", "1")


def test_an_expectation_of_the_machine_that_became_false_is_a_regression(tmp_path):
    write_plan(
        tmp_path,
        """
        expect_machine: ["machine.env.get('HSA_XNACK') == '1'"]
        tests: [{name: t, steps: [assert: true]}]
        """,
    )
    for out, value in (("old", "1"), ("new", "0")):
        command = ["run", "plan.yaml", "--backend=none", f"--out={out}"]
        planrunner(*command, cwd=tmp_path, env={"HSA_XNACK": value})
    done = planrunner("compare", "old", "new", cwd=tmp_path)
    assert done.returncode == 1
    assert "the machine is not as plan.yaml:2 expects" in done.stdout
    assert "REGRESSED: 1 new fault of the machine or the run, 0 passes lost" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "page"),
    [
        (["typo", "new"], "new"),
        (["typo", "new/results.jsonl"], "new"),
        (["new", "typo", "--out=pages"], "pages"),
        (["new", "new", "--tolerance=five"], "new"),
    ],
)
def test_a_comparison_that_is_refused_leaves_no_earlier_page(tmp_path, arguments, page):
    stale = tmp_path / page / "compare.html"
    stale.parent.mkdir()
    stale.write_text("No regression", encoding="utf-8")
    assert planrunner("compare", *arguments, cwd=tmp_path).returncode == 2
    assert not stale.exists()


def test_a_mistyped_folder_does_not_cost_another_comparison_its_page(tmp_path):
    (tmp_path / "compare.html").touch()
    assert planrunner("compare", "old", "typo", cwd=tmp_path).returncode == 2
    assert (tmp_path / "compare.html").exists()
