"""A healthy worker exits as a C program does, and a crash or a hang there is an error."""

import pytest

from tests.executor.helpers import assert_reports, linux_only, logged, run_lab, statuses
from tests.support import cli

pytestmark = linux_only

ENDINGS = {
    "segfault": "the worker was killed by SIGSEGV while exiting",
    "abort": "the worker was killed by SIGABRT while exiting",
    "status": "the worker exited with status 3 while exiting",
}
SHARED = """
    tests:
      - {name: cause, steps: [lab.fault_at_exit: %s]}
      - {name: bystander, steps: [assert: 1 < 2]}
      - {name: elsewhere, env: {OTHER: worker}, steps: [lab.log: elsewhere]}
    """


@pytest.mark.parametrize("jobs", [1, 3])
def test_an_isolated_case_answers_for_its_workers_exit(tmp_path, jobs):
    plan = """
        tests:
          - name: t
            isolation: process
            matrix: {how: [segfault, none, abort, status]}
            steps: [lab.fault_at_exit: $how, metric: {name: m, value: 4}]
          - {name: skips, isolation: process, steps: [lab.fault_at_exit: abort, skip: not here]}
          - {name: fails, isolation: process, steps: [lab.fault_at_exit: abort, assert: 1 > 2]}
          - name: afresh
            isolation: process
            env: {LD_BIND_NOW: 1}
            steps: [lab.fault_at_exit: abort]
          - name: known
            isolation: process
            xfail: {reason: known, status: error, match: while exiting}
            steps: [lab.fault_at_exit: abort]
        """
    results = run_lab(plan, "-j", jobs, cwd=tmp_path)

    assert results.exit_code == 1
    assert results.counts == {"error": 5, "passed": 1, "failed": 1, "xfailed": 1}
    for how, ending in ENDINGS.items():
        case = results[f"t[how={how}]"]
        assert (case["message"], case["output"]) == (ending, "goodbye\n")
        assert case["metrics"]["m"]["value"] == 4
    assert results["t[how=none]"]["output"] == "goodbye\n"
    assert results["skips"]["message"] == results["afresh"]["message"] == ENDINGS["abort"]
    assert "output" not in results["fails"]


def test_a_shared_workers_bad_exit_is_the_runs_error(tmp_path):
    results = run_lab(SHARED % "abort", cwd=tmp_path)

    assert (results.exit_code, results.counts) == (1, {"passed": 3, "error": 1})
    error = results["run[exit after plan/bystander]"]
    assert error["message"].startswith(
        f"{ENDINGS['abort']}\nIt had run plan/cause, plan/bystander."
    )
    assert error["output"] == "goodbye\n"
    assert assert_reports(results.out)["errors"] == 1


def test_the_last_workers_and_one_that_a_case_used_up_exit_normally_too(tmp_path):
    plan = """
        tests:
          - {name: peers, steps: [lab.fault_at_exit: abort, hip.device_enable_peer_access: 1]}
          - {name: next, exclusive: true, steps: [assert: 1 < 2]}
          - {name: t, matrix: {n: [1, 2]}, steps: [lab.fault_at_exit: segfault]}
        """
    results = run_lab(plan, "--backend", "sim", "-j", 2, cwd=tmp_path)

    assert results.counts == {"passed": 4, "error": 3}
    assert "SIGABRT" in results["run[exit after plan/peers]"]["message"]


def test_a_hang_at_exit_has_a_deadline(tmp_path):
    plan = """
        tests:
          - {name: isolated, isolation: process, steps: [lab.fault_at_exit: hang]}
          - {name: shared, steps: [lab.fault_at_exit: hang]}
        """
    results = run_lab(plan, "--startup-timeout", "2s", cwd=tmp_path)

    assert statuses(results) == {
        "isolated": "error",
        "shared": "passed",
        "run[exit after plan/shared]": "error",
    }
    for error in results.having("error"):
        assert error["message"].startswith("timed out after 2s (--startup-timeout) while exiting")


def test_a_bad_exit_outlasts_resume_and_only_a_clean_one_clears_it(tmp_path):
    plan = SHARED % """'$machine.env["HOW"]'"""
    run_lab(plan, cwd=tmp_path, env={"HOW": "abort"})

    for flag in ("--resume", "--rerun-failed"):
        again = run_lab(plan, flag, cwd=tmp_path, env={"HOW": "abort"})
        assert (again.exit_code, again.counts) == (1, {"passed": 3, "error": 1})
    mended = run_lab(plan, "--rerun-failed", cwd=tmp_path, env={"HOW": "none"})
    assert (mended.exit_code, mended.counts) == (0, {"passed": 3})
    assert logged(tmp_path) == ["elsewhere"]


def test_a_forked_worker_leaves_the_supervisors_exit_handlers_and_buffers_alone(tmp_path):
    (tmp_path / "tidy.py").write_text(
        "import atexit, ctypes\n"
        "log = open('log', 'a')\n"
        "log.write('buffered by Python\\n')\n"
        "atexit.register(lambda: (log.write('at exit\\n'), log.close()))\n"
        "libc = ctypes.CDLL(None)\n"
        "libc.fopen.restype = ctypes.c_void_p\n"
        "libc.fputs(b'buffered by C\\n', ctypes.c_void_p(libc.fopen(b'log', b'a')))\n"
    )
    plan = "tests: [{name: t, isolation: process, matrix: {n: [1, 2]}, steps: [assert: n > 0]}]"
    results = cli.run_text(plan, "--backend", "none", "--plugin", "tidy.py", cwd=tmp_path)

    assert results.counts == {"passed": 2}
    assert sorted(logged(tmp_path)) == ["at exit", "buffered by C", "buffered by Python"]
