"""A suite's tests are cases like any others: in a matrix, selected, resumed and excused."""

import os
import re
import sys

import pytest

from planrunner.core import limits
from planrunner.core.errors import InvalidInput
from planrunner.fleet.resume import digest
from planrunner.plan.cases.suite import check_without_machine
from tests.plan.helpers import load, suite
from tests.suites.samples import by_test, configure_ctest, copy_of, ran
from tests.support import cli, rocm
from tests.support.needs import ROOT

NO_GPU = ("--backend", "none")
GOOD = "suite: {kind: gtest, path: tests, filter: Good.Passes*}"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_of("gtest", tmp_path)
    return tmp_path


def plan_with(*keys):
    return "tests:\n- name: t\n" + "".join(f"  {key}\n" for key in keys)


def labels(*keys):
    return [case.id.partition("[")[2][:-1] for case in suite(plan_with(*keys)).cases()]


def test_the_program_inherits_the_steps_policy_and_cpus_and_sees_one_gpu(here):
    (here / "work").mkdir()
    plan = """
        tests:
          - name: placed
            matrix: {gpu: $machine.gpus}
            device: $gpu
            steps:
              - numa.set_policy: {mode: bind, nodes: "$machine.memory_nodes[0]"}
              - numa.run_on: {cpus: "$machine.cpus[0]"}
            suite: &describe {kind: gtest, path: tests, filter: Process.*, cwd: work}
          - name: renumbered
            visible_gpus: [1, 0]
            device: 0
            suite: *describe
          - name: free
            suite: *describe
    """
    results = cli.run_text(plan, "--backend", "sim", cwd=here)
    assert results.counts == {"passed": 4}
    assert results.cases[1]["id"] == "plan/placed[gpu=1,test=Process.Describes]"
    cpus = len(os.sched_getaffinity(0))
    assert ran(here / "work") == [
        f"policy 0, {cpus} CPUs, GPUs 1",
        f"policy 0, {cpus} CPUs, GPUs all",
        "policy 2, 1 CPUs, GPUs 0",
        "policy 2, 1 CPUs, GPUs 1",
    ]


@pytest.mark.usefixtures("here")
def test_the_axis_takes_part_in_the_matrix():
    by_row = "suite: {kind: gtest, path: tests, filter: $only}"
    assert labels("matrix: {only: [Named.a*c?, Skip.Sk*]}", by_row) == [
        "only=Named.a*c?,test=Named.a%2C b %5Bc%5D",
        "only=Skip.Sk*,test=Skip.Skips",
    ]
    assert labels("exclude: {test: Good.Passes}", GOOD) == ["test=Good.PassesToo"]
    assert labels("include: [{only: Good.Passes*}, {only: x, test: Bad.Throws}]", by_row) == [
        "only=Good.Passes*,test=Good.Passes",
        "only=Good.Passes*,test=Good.PassesToo",
        "only=x,test=Bad.Throws",
    ]
    axes = "matrix: {a: [1, 2], b: [1, 2]}", "threads: $a * b"
    assert len(labels(*axes, GOOD)) == 8
    assert len(labels(*axes, "coverage: pairwise", GOOD)) == 4
    smoke = suite(plan_with(*axes, GOOD), coverage="each").cases()
    assert [case.row["test"] for case in smoke] == ["Good.Passes", "Good.PassesToo"]


def test_a_program_is_listed_once_under_the_tests_env_and_never_by_validate(here):
    script = here / "wrapper"
    script.write_text('#!/bin/sh\necho "asked $MODE" >> ran.log\nexec ./tests "$@"\n')
    script.chmod(0o755)
    text = plan_with(
        "matrix: {n: [1, 2, 3]}",
        "let: {late: $n}",
        "env: {MODE: fast, LATE: $late}",
        GOOD.replace("path: tests", "path: wrapper"),
    )
    assert check_without_machine(load(text)) == []
    assert not (here / "ran.log").exists()
    assert len(suite(text)) == 6
    assert ran(here) == ["asked fast"]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        (["suite: {kind: gtest, path: tests, filter: No*}"], "no test that matches the filter"),
        (["suite: {kind: ctest, path: .}"], ". has no test, so nothing would be checked"),
        (["suite: {kind: gtest, path: missing}"], "there is no missing; build it"),
        (["suite: {kind: gtest, path: .}"], "cannot run"),
        (["suite: {kind: catch2, path: tests, args: [-h]}"], "gave no list of Catch2 tests"),
        (["suite: {kind: ctest, path: tests}"], "path is the build folder"),
        (["suite: {kind: gtest, path: tests, cwd: nowhere}"], "cwd: nowhere is not a folder"),
        (["suite: {kind: gtst, path: tests}"], "did you mean 'gtest'?"),
        (["suite: {kind: gtest}"], "suite needs the key 'path'"),
        (["suite: tests"], "suite must be a mapping"),
        (["suite:"], "needs the key 'steps'"),
        (["suite: {kind: gtest, path: tests, skip_if_output: ''}"], "would skip every test"),
        (["suite: {kind: gtest, path: $test}"], "test cannot be used here"),
        (["matrix: {test: [a]}", GOOD], "`suite` adds the axis test"),
        (["steps: [let: {test: Good.Passes}]", GOOD], "the suite needs test, which a step changes"),
    ],
)
def test_a_suite_that_could_prove_nothing_is_refused_with_its_line(here, keys, complaint):
    with pytest.raises(InvalidInput) as refusal:
        suite(plan_with(*keys))
    (problem,) = refusal.value.problems
    assert complaint in problem.message
    assert problem.position.line >= 2


def test_a_googletest_program_that_is_taken_for_catch2_runs_no_test(here):
    with pytest.raises(InvalidInput, match=r"check `kind`.*Running 0 tests"):
        suite(plan_with("suite: {kind: catch2, path: tests}"))


def test_a_program_that_never_lists_is_stopped(here, monkeypatch):
    (here / "tests").write_text("#!/bin/sh\nexec sleep 60\n")
    monkeypatch.setattr(limits, "LISTING_SECONDS", 0.2)
    with pytest.raises(InvalidInput, match="did not list its tests"):
        suite(plan_with(GOOD))


def test_a_test_that_the_program_does_not_run_is_an_error(tmp_path):
    copy_of("catch2-2", tmp_path)  # It exits with 0 when nothing matches.
    plan = plan_with("include: {test: gone}", "suite: {kind: catch2, path: tests}")
    (case,) = cli.run_text(plan, *NO_GPU, cwd=tmp_path).cases
    assert case["status"] == "error" and "did not run this test" in case["message"]


def test_a_rebuilt_program_is_run_again(here):
    def resume():
        (here / "ran.log").write_text("")
        results = cli.run_text(plan_with(GOOD), *NO_GPU, "--resume", cwd=here)
        assert results.counts == {"passed": 2}
        return ran(here)

    assert resume() == ["Passes", "PassesToo"]
    assert resume() == []
    with (here / "tests").open("ab") as program:
        program.write(b"\0")
    assert resume() == ["Passes", "PassesToo"]
    assert not digest([load(plan_with(GOOD))], [], []), "a fleet must ask each node"


def test_ctests_scripts_and_definitions_count_and_its_logs_do_not(here):
    def digest_now():
        (bound,) = suite(plan_with("suite: {kind: ctest, path: build, filter: script}")).tests
        return bound.inner_tests.digest()

    source, definitions = configure_ctest(here), here / "build/CTestTestfile.cmake"
    first = digest_now()
    assert digest_now() == first
    (source / "check.sh").write_text("exit 1")
    assert (second := digest_now()) != first
    with definitions.open("a") as file:
        file.write("set_tests_properties(script PROPERTIES WILL_FAIL TRUE)\n")
    assert digest_now() != second


def test_an_xfail_must_account_for_each_assertion_and_a_draft_for_all(here):
    plan = """
        tests:
          - name: t
            xfail: {if: "test == 'Bad.FailsTwice'", match: on node 1, reason: known}
            suite: {kind: gtest, path: tests, filter: Bad.*}
    """
    results = cli.run_text(plan, *NO_GPU, cwd=here)
    assert "planrunner export" not in results.done.stdout
    case = by_test(results)["Bad.FailsTwice"]
    assert case["status"] == "failed" and "gave up" in case["message"].partition("besides")[0]
    cli.planrunner("report", "results", "--draft-expectations", "known.yaml", cwd=here)
    again = cli.run("plan.yaml", *NO_GPU, "--expectations", "known.yaml", cwd=here)
    assert again.counts == {"xfailed": 6}


def test_the_manuals_plans_are_valid():
    page = (ROOT / "docs/suites.md").read_text(encoding="utf-8")
    plans = re.findall("```yaml\n(.*?)```", page, re.DOTALL)
    assert plans
    for plan in plans:
        assert check_without_machine(load(plan)) == []


def test_a_hip_program_gets_its_one_emulated_gpu(here):
    count = "import ctypes as c; n = c.c_int(); c.CDLL('$ROCM_PATH/lib/libamdhip64.so')"
    count += ".hipGetDeviceCount(c.byref(n)); print(n.value)"
    script = here / "wrapper"
    script.write_text(f'#!/bin/sh\n"{sys.executable}" -c "{count}" >> gpus\nexec ./tests "$@"\n')
    script.chmod(0o755)
    plan = plan_with("device: 1", "suite: {kind: gtest, path: wrapper, filter: Good.Passes}")
    results = cli.run_text(plan, "--backend", "emulated", cwd=here, env=rocm.emulated())
    assert results.counts == {"passed": 1}
    assert (here / "gpus").read_text().split() == ["2", "1"], "when listed, and when run"
