"""However a run is stopped, its results are kept and its processes are gone."""

import os
import signal
import time

import pytest

from planrunner.executor.interrupts import Interrupts
from tests.executor.helpers import (
    PASSING,
    assert_reports,
    children,
    descendants,
    linux_only,
    logged,
    run_lab,
    running,
    statuses,
    wait_until,
    wait_until_gone,
    whole_lines,
)
from tests.support import cli
from tests.support.rocm import faulty

pytestmark = linux_only

# `timeout` moves itself and its child to a process group of their own.
STUCK_IN_THE_SECOND_CASE = """\
    tests:
      - {name: first, steps: [assert: 1 < 2]}
      - name: stuck
        steps:
          - lab.fork:
          - exec: [sh, -c, 'sleep 300 & echo $! >>log']
          - exec: [sh, -c, 'timeout 300 sh -c "echo \\$\\$ >>log; sleep 300"; true']
      - {name: last, steps: [assert: 1 < 2]}
    """


def wait_until_stuck(folder, supervisor):
    """Give every process of the run."""
    wait_until(lambda: len(logged(folder)) == 3 and len(whole_lines(folder / "results")) == 2)
    return {*descendants(supervisor.pid), *map(int, logged(folder))}


def ctrl_c(supervisor):
    os.killpg(supervisor.pid, signal.SIGINT)


def terminate(supervisor):
    supervisor.terminate()


def terminate_as_a_scheduler(supervisor):
    for pid in (*children(supervisor.pid), supervisor.pid):
        os.kill(pid, signal.SIGTERM)


@pytest.mark.parametrize(
    ("stop", "status"), [(ctrl_c, 130), (terminate, 143), (terminate_as_a_scheduler, 143)]
)
def test_a_signal_writes_all_reports_and_names_the_case_in_hand(tmp_path, stop, status):
    cli.write_plan(tmp_path, STUCK_IN_THE_SECOND_CASE)
    with running("--backend", "none", cwd=tmp_path) as supervisor:
        processes = wait_until_stuck(tmp_path, supervisor)
        stop(supervisor)
        assert supervisor.wait(60) == status

    results = cli.Results(tmp_path / "results")
    assert statuses(results) == {"first": "passed"}
    assert results.lines[-1]["exit_code"] == status
    assert results.lines[-1]["stopped"].endswith("plan/stuck, with thread 0 in exec (line 7)")
    assert assert_reports(results.out) == {"tests": 2, "failures": 0, "errors": 1, "skipped": 0}
    wait_until_gone(processes)


def test_after_sigkill_no_process_is_left_and_report_shows_an_incomplete_run(tmp_path):
    out = run_lab(PASSING, cwd=tmp_path).out
    cli.write_plan(tmp_path, STUCK_IN_THE_SECOND_CASE)
    with running("--backend", "none", cwd=tmp_path) as supervisor:
        processes = wait_until_stuck(tmp_path, supervisor)

    assert len(processes) >= 7
    wait_until_gone(processes)
    assert not (out / "junit.xml").exists() and not (out / "report.html").exists()
    assert cli.planrunner("report", out, cwd=tmp_path).returncode == 1
    assert assert_reports(out) == {"tests": 2, "failures": 0, "errors": 1, "skipped": 0}
    assert "1 of 3 cases recorded" in (out / "junit.xml").read_text()


def test_a_timeout_ends_all_that_the_case_started(tmp_path):
    results = run_lab(STUCK_IN_THE_SECOND_CASE, "--timeout", "3s", cwd=tmp_path)

    assert statuses(results) == {"first": "passed", "stuck": "error", "last": "passed"}
    assert len(logged(tmp_path)) == 3
    wait_until_gone(logged(tmp_path))


def test_ctrl_c_in_discovery_writes_reports(tmp_path):
    cli.write_plan(
        tmp_path, "tests: [{name: t, matrix: {n: $machine.gpu(0).node}, steps: [assert: n >= 0]}]"
    )
    env = faulty("hipGetDeviceCount", "hang")
    with running("--backend", "hip", cwd=tmp_path, env=env) as supervisor:
        discovery = wait_until(lambda: children(supervisor.pid))
        ctrl_c(supervisor)
        assert supervisor.wait(60) == 130

    wait_until_gone(discovery)
    assert assert_reports(tmp_path / "results")["errors"] == 1


def test_sigkill_in_discovery_leaves_no_earlier_pass_to_report(tmp_path):
    out = run_lab(PASSING, cwd=tmp_path).out
    env = faulty("hipGetDeviceCount", "hang")
    with running("--backend", "hip", cwd=tmp_path, env=env) as supervisor:
        discovery = wait_until(lambda: children(supervisor.pid))

    wait_until_gone(discovery)
    assert cli.planrunner("report", out, cwd=tmp_path).returncode == 2
    assert not (out / "junit.xml").exists()


def test_a_failure_that_awaits_its_retry_survives_an_interruption(tmp_path):
    plan = """
        tests:
          - name: t
            steps: [lab.fail_at_first: {name: t, times: 1}, lab.log: retrying, lab.fault: hang]
        """
    cli.write_plan(tmp_path, plan)
    with running("--backend", "none", "--retries", "2", cwd=tmp_path) as supervisor:
        wait_until(lambda: logged(tmp_path))
        supervisor.terminate()
        assert supervisor.wait(60) == 143

    assert cli.Results(tmp_path / "results")["t"]["message"] == "try 1 failed"


def test_a_second_ctrl_c_stops_at_once_but_its_echo_does_not(monkeypatch):
    with Interrupts() as interrupts:
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        assert interrupts.exit_code == 130

        later = time.monotonic() + 5
        monkeypatch.setattr(time, "monotonic", lambda: later)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
