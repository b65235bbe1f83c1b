"""The flags and keys that decide a case's status, and the run's."""

import json
import subprocess

import pytest

from planrunner.core.records import RunHeader
from tests.executor.helpers import PASSING, assert_reports, logged, notes, run_lab, statuses
from tests.support import cli

MATRIX = """
    params: {limit: 3}
    tests:
      - {name: a, tags: [quick], matrix: {n: $range(6)}, steps: [lab.log: $n, assert: n != limit]}
      - {name: b, tags: [slow], matrix: {word: [x, y]}, steps: [lab.log: $word]}
    """


def test_xfail_accepts_only_the_failure_that_it_names(tmp_path):
    plan = """
        tests:
          - {name: known, xfail: {reason: bug 7}, steps: [assert: 1 > 2]}
          - {name: fixed, xfail: {reason: bug 7}, steps: [assert: 1 < 2]}
          - {name: matched, xfail: {reason: r, match: 1 > 2}, steps: [assert: 1 > 2]}
          - {name: other, xfail: {reason: r, match: hipError}, steps: [assert: 1 > 2]}
          - {name: elsewhere, xfail: {reason: r, if: 1 > 2}, steps: [assert: 1 > 2]}
          - {name: crash, xfail: {reason: r, status: error}, steps: [lab.fault: abort]}
          - {name: hang, timeout: 0.2s, xfail: {reason: r, status: error}, steps: [lab.fault: hang]}
          - {name: worse, xfail: {reason: r}, steps: [lab.fault: abort]}
          - {name: slip, xfail: {reason: r, status: error}, steps: [exec: [no-such-program]]}
          - {name: skip, xfail: {reason: r}, steps: [assert: 1 < 2, skip: not here]}
        """
    results = run_lab(plan, cwd=tmp_path)

    assert statuses(results) == {
        **dict.fromkeys(["known", "matched", "crash", "hang"], "xfailed"),
        **dict.fromkeys(["fixed", "other", "elsewhere"], "failed"),
        **dict.fromkeys(["worse", "slip"], "error"),
        "skip": "skipped",
    }
    assert "passed, though marked xfail (bug 7)" in results["fixed"]["message"]
    assert run_lab(plan, "-k", "known", cwd=tmp_path).exit_code == 0


def test_a_pass_on_retry_is_flaky_everywhere(tmp_path):
    plan = """
        tests:
          - {name: flaky, steps: [lab.fail_at_first: {name: a, times: 2}]}
          - {name: crashy, steps: [lab.fail_at_first: {name: b, times: 1, how: abort}]}
          - {name: steady, steps: [assert: 1 < 2]}
        """
    results = run_lab(plan, "--retries", 2, cwd=tmp_path)

    assert (results.exit_code, results.counts) == (0, {"passed": 3})
    assert [case.get("flaky") for case in results.cases] == [True, True, None]
    assert [a["message"] for a in results["flaky"]["attempts"]] == ["try 1 failed", "try 2 failed"]
    junit = (results.out / "junit.xml").read_text(encoding="utf-8")
    assert (junit.count("<flakyFailure"), junit.count("<flakyError")) == (2, 1)
    assert "2 flaky" in results.done.stdout
    assert "Passed, but flaky" in (results.out / "report.html").read_text(encoding="utf-8")


def test_retries_run_out_and_a_skip_on_retry_clears_nothing(tmp_path):
    plan = """
        tests:
          - {name: broken, steps: [lab.fail_at_first: {name: a, times: 3}]}
          - {name: shy, steps: [lab.fail_at_first: {name: b, times: 1}, skip: now gone]}
        """
    results = run_lab(plan, "--retries", 2, cwd=tmp_path)

    assert (results.exit_code, results.counts) == (1, {"failed": 2})
    assert [case["message"] for case in results.cases] == ["try 3 failed", "try 1 failed"]


def test_fail_fast_starts_nothing_after_the_first_bad_case(tmp_path):
    results = run_lab(MATRIX, "--fail-fast", cwd=tmp_path)

    assert (results.exit_code, logged(tmp_path)) == (1, ["0", "1", "2", "3"])
    assert results.lines[-1]["stopped"] == "--fail-fast stopped it"
    assert assert_reports(results.out) == {"tests": 5, "failures": 1, "errors": 0, "skipped": 1}


def test_repeat_runs_whole_rounds_under_names_of_their_own(tmp_path):
    results = run_lab(MATRIX, "--tag", "slow", "--repeat", 3, cwd=tmp_path)

    assert logged(tmp_path) == ["x", "y"] * 3
    assert [case.get("repetition", 1) for case in results.cases] == [1, 1, 2, 2, 3, 3]
    assert assert_reports(results.out)["tests"] == 6


def test_a_case_that_overruns_never_passes_and_the_flag_replaces_its_timeout(tmp_path):
    plan = "tests: [{name: t, timeout: 1ms, steps: [sleep: 5ms, assert: 1 < 2]}]"
    results = run_lab(plan, "--repeat", 5, cwd=tmp_path)

    assert results.counts == {"error": 5}
    assert all(case["message"].startswith("timed out after 1ms") for case in results.cases)
    assert run_lab(plan, "--timeout", "1m", cwd=tmp_path).exit_code == 0


def test_skips_alone_are_not_a_success_and_no_skips_fails_them(tmp_path):
    plan = """
        tests:
          - {name: planned, skip: {reason: not today}, steps: [assert: 1 < 2]}
          - {name: late, steps: [assert: 1 < 2, skip: nor here]}
          - {name: gpu, device: 0, steps: [assert: 1 < 2]}
        """
    results = run_lab(plan, cwd=tmp_path)
    assert (results.exit_code, results.counts) == (5, {"skipped": 3})
    assert "--backend sim" in results.done.stdout

    strict = run_lab(plan, "--no-skips", cwd=tmp_path)
    assert (strict.exit_code, strict.counts) == (1, {"failed": 3})
    assert strict["late"]["message"] == "skipped, which --no-skips forbids: nor here"


@pytest.mark.parametrize(
    ("flags", "ran"),
    [
        (["-k", "N=1", "-k", "word=y"], "1y"),
        (["--case", "plan/a[n=2]", "--case", "plan/b"], "2xy"),
        (["--tag", "quick", "--where", "n > limit"], "45"),
    ],
)
def test_selection(tmp_path, flags, ran):
    assert run_lab(MATRIX, *flags, cwd=tmp_path).exit_code == 0
    assert "".join(logged(tmp_path)) == ran


def test_selecting_nothing_is_not_a_success(tmp_path):
    results = run_lab(MATRIX, "--tag", "quik", cwd=tmp_path)

    assert results.exit_code == 5
    assert "did you mean 'quick'" in notes(results)
    assert assert_reports(results.out)["tests"] == 0


def test_shards_cover_every_case_once(tmp_path):
    for shard in (1, 2):
        run_lab(MATRIX, "--shard", f"{shard}/2", "--out", f"shard-{shard}", cwd=tmp_path)
        assert cli.Results(tmp_path / f"shard-{shard}").cases

    assert "".join(sorted(logged(tmp_path))) == "012345xy"


def test_the_rerun_command_repeats_a_failure_with_its_params_from_any_folder(tmp_path):
    (tmp_path / "my params.yaml").write_text("limit: 1")
    results = run_lab(MATRIX, "--params", "my params.yaml", "--set", "limit=4", cwd=tmp_path)
    (failed,) = results.having("failed")
    command = RunHeader.from_json(results.header).rerun_command(failed["id"])

    (elsewhere := tmp_path / "elsewhere").mkdir()
    subprocess.run(command, shell=True, cwd=elsewhere, env=cli.environment(), capture_output=True)
    assert not list(elsewhere.iterdir())
    assert statuses(cli.Results(results.out / "rerun")) == {"a[n=4]": "failed"}


def test_a_missing_gpu_is_the_wrong_machine_though_every_case_passes(tmp_path):
    plan = """
        expect_machine: len(machine.gpus) == 2
        tests: [{name: t, matrix: {gpu: $machine.gpus}, device: $gpu, steps: [assert: gpu >= 0]}]
        """
    flags = ("--backend", "sim", "--expect-gpus", 2)
    assert run_lab(plan, *flags, cwd=tmp_path).exit_code == 0

    results = run_lab(plan, *flags, "--sim-fault", "gpu-missing", cwd=tmp_path)
    assert (results.exit_code, results.counts) == (3, {"failed": 2, "passed": 1})
    assert results["run[expect-gpus]"]["message"] == "found 1 GPU, and --expect-gpus wants 2"
    assert assert_reports(results.out)["failures"] == 2
    assert cli.planrunner("report", results.out, cwd=tmp_path).returncode == 3


def test_a_matrix_that_names_a_missing_gpu_blames_the_machine_if_the_plan_expected_it(tmp_path):
    tests = "tests: [{name: t, matrix: {pci: $machine.gpu(7).pci}, steps: [assert: pci != null]}]"
    assert run_lab(tests, "--backend", "sim", cwd=tmp_path).exit_code == 2

    plan = f"expect_machine: len(machine.gpus) == 8\n{tests}"
    results = run_lab(plan, "--backend", "sim", cwd=tmp_path)
    assert (results.exit_code, results.counts) == (3, {"failed": 1})
    assert "there is no GPU 7" in notes(results)


def test_a_backend_that_was_asked_for_must_be_there(tmp_path):
    env = {"CUDA_VISIBLE_DEVICES": "-1"}
    results = run_lab(PASSING, "--backend", "cuda", "--fail-fast", cwd=tmp_path, env=env)

    assert (results.exit_code, statuses(results)) == (3, {"run[backend cuda]": "error"})
    assert cli.planrunner("topology", "--backend", "cuda", cwd=tmp_path, env=env).returncode == 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sim-fault", "call-hangs"], "--sim-fault needs --backend sim"),
        (["--backend", "sim", "--sim-fault", "call-hang"], "did you mean 'call-hangs'"),
        (["--where", "n >"], "--where: "),
        (["--rerun-failed"], "found no earlier run"),
    ],
)
def test_bad_usage_runs_nothing(tmp_path, flags, words):
    results = run_lab(MATRIX, *flags, cwd=tmp_path)

    assert results.exit_code == 2 and words in results.done.stderr
    assert not logged(tmp_path) and not (results.out / "results.jsonl").exists()


def test_a_bug_in_the_runner_is_not_taken_for_a_failed_case(tmp_path):
    cli.write_plan(tmp_path, PASSING)
    (tmp_path / "bug.py").write_text("import planrunner.executor.run as run; del run.Journal")
    command = [*cli.PLANRUNNER, "run", "plan.yaml", "--backend", "none", "--plugin", "bug.py"]
    done = subprocess.run(command, cwd=tmp_path, env=cli.environment(), capture_output=True)

    assert done.returncode == 4 and b"NameError" in done.stderr


def test_list_runs_nothing_and_agrees_with_run_on_a_saved_topology(tmp_path):
    plan = """
        tests:
          - {name: t, matrix: {gpu: $machine.gpus}, steps: [exec: [touch, ran]]}
        """
    cli.write_plan(tmp_path, plan)
    saved = cli.planrunner("topology", "--topology", "mi300a-x4", "--json", cwd=tmp_path).stdout
    (tmp_path / "saved.json").write_text(saved)
    flags = ("plan.yaml", "--topology", "saved.json", "--where", "gpu > 0")

    ids = cli.planrunner("list", *flags, cwd=tmp_path).stdout.split()
    described = json.loads(cli.planrunner("list", *flags, "--json", cwd=tmp_path).stdout)
    assert not (tmp_path / "ran").exists()
    assert ids == [case["id"] for case in described] == [f"plan/t[gpu={n}]" for n in (1, 2, 3)]
    assert [case["id"] for case in cli.run(*flags, cwd=tmp_path).having("passed")] == ids
