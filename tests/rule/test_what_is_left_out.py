"""Selections, shards and `report`: what is missing is said, or is an error."""

from dataclasses import replace

import pytest

from tests.executor.helpers import linux_only, notes, statuses
from tests.fleet.journals import write_journal
from tests.support import records

NUMBERS = "tests: [{name: t, tags: [x], matrix: {n: $range(9)}, steps: [assert: n < 9]}, %s]"
PLAN = NUMBERS % "{name: u, steps: [assert: true]}"
GOOD = records.run([records.case()], "a")
BAD = records.run([records.misplaced()], "b")


@pytest.mark.parametrize(
    ("flags", "typed", "left_out"),
    [
        (["-k", "n=3"], "-k n=3", "9 cases"),
        (["--where", "n > 6"], "--where 'n > 6'", "8 cases"),
        (["--case", "plan/u"], "--case plan/u", "9 cases"),
        (["--tag", "x"], "--tag x", "1 case"),
    ],
)
def test_every_output_gives_the_selection_and_what_it_left_out(run, flags, typed, left_out):
    results, number = run(PLAN, *flags), int(left_out[0])
    assert results.exit_code == 0
    assert (results.header["selection"], results.header["left_out"]) == (flags, number)
    assert f"the selection {typed} left out {left_out}" in results.done.stdout
    assert f"PASSED, WITH {left_out.upper()} LEFT OUT" in results.done.stdout
    page, junit = (
        (results.out / name).read_text(encoding="utf-8") for name in ("report.html", "junit.xml")
    )
    assert f"Passed, with {left_out} left out" in page and f"the selection {flags[0]}" in page
    assert f'"left_out" value="{number}"' in junit and f'"selection" value="{flags[0]}' in junit


def test_a_selection_still_runs_where_the_rest_of_the_plan_cannot_be_expanded(run):
    plan = NUMBERS % "{name: u, matrix: {n: '$[machine.gpu(7).node]'}, steps: [assert: true]}"
    results = run(plan, "--tag", "x")
    assert (results.exit_code, results.header["left_out"]) == (0, None)
    assert "left out an unknown number of cases" in results.done.stdout


def test_where_keeps_a_case_whose_let_errs(run):
    plan = "tests: [{name: t, matrix: {n: [0, 1, 2]}, let: {inv: $(1 / n)}, steps: [assert: true]}]"
    assert statuses(run(plan, "--where", "inv > 0.9")) == {"t[n=0]": "error", "t[n=1]": "passed"}
    assert statuses(run(plan, "--where", "n > 0 and inv > 0.9")) == {"t[n=1]": "passed"}


EACH_GPU = "tests: [{name: t, matrix: {gpu: $machine.gpus}, steps: [assert: gpu != 99]}]"
SKIPPING = NUMBERS.replace("[assert", "[{skip: no, if: \"'S' in machine.env\"}, assert") % ""


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (
            (EACH_GPU, "--topology", "mi250x-nps4"),
            (EACH_GPU, "--topology", "mi300a-x4"),
            "some may have run nowhere (one has 8 GPUs, two has 4 GPUs)",
        ),
        ((PLAN,), (PLAN.replace("name: ", "name: other-"),), "different sets of cases"),
        ((PLAN,), (PLAN, "--where", "n < 6"), "different selections"),
        ((PLAN,), (PLAN, "--backend", "sim"), "different backends"),
        ((SKIPPING,), (SKIPPING,), "shard 2/2 is without a result: every case was skipped"),
    ],
    ids=["machines", "plans", "selections", "backends", "skips"],
)
def test_shards_that_leave_holes_do_not_merge_as_green(run, planrunner, first, second, words):
    run(*first, "--shard=1/2", "--out=s1", SLURMD_NODENAME="one")
    run(*second, "--shard=2/2", "--out=s2", SLURMD_NODENAME="two", S=1)
    exit_code, said = planrunner("report", "s1", "s2", "--some-shards")
    assert exit_code == 1 and words in said


def test_shards_of_the_first_release_are_told_apart_by_their_gpus(tmp_path, planrunner):
    tests = [replace(records.outline(records.PINNED), axes=["gpu"])]
    for index, gpus in ((1, 8), (2, 4)):
        machine = records.machine(gpus=records.machine().gpus[:gpus])
        changes = {"shard": (index, 2), "machine": machine, "tests": tests}
        write_journal(tmp_path / f"s{index}", records.run([records.case()], f"h{index}", **changes))
    exit_code, said = planrunner("report", "s1", "s2")
    assert exit_code == 1 and "h1 has 8 GPUs, h2 has 4 GPUs" in said


def test_some_shards_says_which(tmp_path, planrunner):
    for index in (1, 3):
        write_journal(tmp_path / f"s{index}", records.run([records.case()], shard=(index, 3)))
    exit_code, said = planrunner("report", "s1", "s3", "--some-shards")
    assert exit_code == 0 and "ran shards 1,3 of 3 only" in said


def test_report_reads_the_hosts_beside_a_journal_but_not_its_reruns(tmp_path, planrunner):
    write_journal(tmp_path / "all", GOOD)
    write_journal(tmp_path / "all/rerun", BAD)
    (tmp_path / "all/notes").mkdir()
    assert planrunner("report", "all")[0] == 0

    write_journal(tmp_path / "all/b", BAD)
    exit_code, said = planrunner("report", "all")
    assert exit_code == 1 and "1 failed, 1 passed on 2 hosts" in said


@pytest.mark.parametrize("torn", [0, 20])
def test_report_reads_each_run_of_a_joined_journal(tmp_path, planrunner, torn):
    write_journal(tmp_path / "a.jsonl", records.run([records.case()] * 2, "a", planned=3, end=None))
    write_journal(tmp_path / "b.jsonl", records.run([records.case()] * 2, "b"))
    first, second = ((tmp_path / name).read_bytes() for name in ("a.jsonl", "b.jsonl"))
    (tmp_path / "both.jsonl").write_bytes(first[: len(first) - torn] + second)
    exit_code, said = planrunner("report", "both.jsonl")
    assert exit_code == 1 and "1 of 2 hosts did not finish: a" in said


def test_no_old_verdict_stays_beside_newer_results(run, tmp_path, planrunner):
    def verdicts(folder):
        return sorted(path.name for path in (tmp_path / folder).glob("*.*ml"))

    run(PLAN)
    assert planrunner("compare", "results", "results")[0] == planrunner("report", "results")[0] == 0
    assert verdicts("results") == ["compare.html", "junit.xml", "report.html"]
    run(PLAN.replace("true", "false"))
    assert verdicts("results") == ["junit.xml", "report.html"]

    write_journal(tmp_path / "old", GOOD)
    exit_code, said = planrunner("report", "old", "--out=results")
    assert exit_code == 2 and "holds a newer run" in said

    (tmp_path / "old/compare.html").touch()
    assert planrunner("report", "results", "--out=old")[0] == 1
    assert verdicts("old") == ["junit.xml", "report.html"]
    (tmp_path / "old/results.jsonl").write_text("{")
    assert (planrunner("report", "old")[0], verdicts("old")) == (2, [])


@linux_only
def test_deleting_the_output_folder_stops_the_run(run):
    results = run("tests: [{name: t, steps: [exec: [rm, -r, results]]}]")
    assert results.exit_code == 4
    assert "was deleted or replaced during the run" in results.done.stderr


def test_a_run_that_skips_its_gpu_cases_names_both_ways_to_run_them(run):
    said = notes(run("tests: [{name: t, steps: [hip.malloc: 4, assert: true]}]"))
    assert "--backend emulated" in said and "--backend sim" in said
