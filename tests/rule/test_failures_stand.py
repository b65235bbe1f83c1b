"""Carrying on forgets no case, and only a pass clears a failure."""

import subprocess

import pytest

from tests.executor.helpers import linux_only, notes, running, statuses, wait_until, whole_lines
from tests.support import cli

pytestmark = linux_only

SIZES = "params: {ns: [1, 2]}\ntests: [{name: t, matrix: {n: $ns}, steps: [assert: n == 1]}]"
SKIPS_IF_GONE = """
    tests:
      - {name: host, steps: [assert: true]}
      - name: t
        steps:
          - {skip: the device is absent, if: "'GONE' in machine.env"}
          - {exec: [sh, -c, 'kill -9 $PPID_OF_RUN; sleep 60'], if: "'PPID_OF_RUN' in machine.env"}
          - assert: 1 == 2
    """


def test_a_case_that_was_never_reached_is_not_forgotten(run, tmp_path):
    plan = """
        tests:
          - {name: first, steps: [exec: [test, -e, repaired]]}
          - {name: second, steps: [assert: 1 == 2]}
        """
    assert run(plan, "--fail-fast").exit_code == 1
    (tmp_path / "repaired").touch()
    assert "WITH 1 CASE LEFT OUT" in run(plan, "--rerun-failed", "--case=plan/first").done.stdout

    last = run(plan, "--rerun-failed")
    assert (last.exit_code, statuses(last)) == (1, {"first": "passed", "second": "failed"})


@pytest.mark.parametrize("flags", [["--resume"], ["--resume", "--rerun-failed"]])
def test_dropping_a_case_does_not_clear_its_failure(run, flags):
    run(SIZES)
    results = run(SIZES, *flags, "--set", "ns=[1]")
    assert (results.exit_code, results["t[n=2]"]["status"]) == (1, "failed")
    assert "start afresh" in notes(results)

    assert run("tests: [{name: other, steps: [assert: true]}]", *flags).exit_code == 1


@pytest.mark.parametrize("flag", ["--resume", "--rerun-failed"])
def test_a_skip_does_not_clear_a_failure(run, flag):
    first = run(SKIPS_IF_GONE)["t"]
    results = run(SKIPS_IF_GONE, flag, GONE=1)
    assert (results.exit_code, results["t"]["failure"]) == (1, first["failure"])
    assert "clears no failure: the device is absent" in results["t"]["message"]


def test_a_failure_outlives_a_rerun_that_is_killed(run, tmp_path):
    run(SKIPS_IF_GONE)
    script = 'PPID_OF_RUN=$$ exec "$@" run plan.yaml --backend none --rerun-failed'
    command = ["sh", "-c", script, "sh", *cli.PLANRUNNER]
    assert subprocess.run(command, cwd=tmp_path, env=cli.environment()).returncode == -9

    assert run(SKIPS_IF_GONE, "--resume", GONE=1)["t"]["status"] == "failed"


def test_an_unmet_gpu_count_is_not_cleared_by_leaving_out_the_flag(run):
    flags = ("--set", "ns=[1]", "--backend", "sim")
    assert run(SIZES, *flags, "--expect-gpus", 4).exit_code == 3
    for _ in range(2):
        assert run(SIZES, *flags, "--rerun-failed").exit_code == 3
    assert run(SIZES, "--set", "ns=[1]", "--topology", "mi300a-x4", "--resume").exit_code == 0


def test_an_unmet_expectation_is_not_cleared_by_dropping_it(run):
    plan = "tests: [{name: t, steps: [assert: true]}]"
    assert run(f"expect_machine: [len(machine.gpus) == 8]\n{plan}").exit_code == 3
    assert run(plan, "--rerun-failed").exit_code == 3
    assert run(f"expect_machine: [len(machine.gpus) == 0]\n{plan}", "--resume").exit_code == 0


def test_a_damaged_first_line_is_never_passed_over_in_silence(run):
    for flag, exit_code in (("--resume", 1), ("--rerun-failed", 2)):
        journal = run(SIZES).out / "results.jsonl"
        journal.write_bytes(journal.read_bytes()[:100])
        results = run(SIZES, flag)
        said = " ".join((results.done.stdout + results.done.stderr).split())
        assert results.exit_code == exit_code
        assert "cannot be carried on" in said and "first line is damaged" in said


def test_a_soak_is_carried_on_in_little_memory_and_stops_when_told(run, tmp_path):
    plan = "tests: [{name: t, matrix: {a: $range(100)}, steps: [assert: a < 0]}]"
    out = run(plan, "--repeat", 1_000_000, "--fail-fast").out
    flags = ("--backend", "none", "--repeat", "1000000", "--resume")
    with running(*flags, cwd=tmp_path) as soak:
        import resource

        resource.prlimit(soak.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        wait_until(lambda: len(whole_lines(out)) > 3 or soak.poll() is not None)
        soak.terminate()
        assert soak.wait(60) == 143
    assert whole_lines(out)[0]["planned"] == 100_000_000
