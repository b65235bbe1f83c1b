"""A crash or a hang costs one case, and says where it happened."""

import os
import signal

import pytest

from planrunner.core import limits
from tests.executor.helpers import (
    PASSING,
    assert_reports,
    linux_only,
    logged,
    notes,
    run_lab,
    statuses,
    wait_until,
    wait_until_gone,
)
from tests.support import cli
from tests.support.rocm import faulty

pytestmark = linux_only

ENDINGS = {
    "segfault": "the worker was killed by SIGSEGV",
    "abort": "the worker was killed by SIGABRT",
    "kill": "the worker was killed by SIGKILL",
    "exit": "the worker exited with status 0",
    "hang": "timed out after 1s",
    "deadlock": "timed out after 1s",
}
GPU_AND_HOST = """
    tests:
      - {name: gpu, steps: [{hip.device_synchronize: , expect_status: success}]}
      - {name: host, steps: [assert: 1 < 2]}
    """


def between_passes(step, ways):
    return f"""\
        tests:
          - name: t
            matrix: {{how: [{", ".join(ways)}], n: [1, 2, 3]}}
            timeout: $("1s" if n == 2 and how in ["hang", "deadlock"] else "60s")
            steps:
              - {step}: $(how if n == 2 else "none")
        """


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_fault_costs_its_own_case_and_no_other(tmp_path, jobs):
    results = run_lab(between_passes("lab.fault", ENDINGS), "-j", jobs, cwd=tmp_path)

    assert (results.exit_code, results.counts) == (1, {"passed": 12, "error": 6})
    for how, ending in ENDINGS.items():
        case = results[f"t[how={how},n=2]"]
        assert case["message"] == f"{ending}, with thread 0 in lab.fault (line 6)"
        assert case["failure"]["line"] == 6
        assert case["output"] == f"about to {how}"
    assert {case["output"] for case in results.having("passed")} == {"about to none"}
    assert assert_reports(results.out)["errors"] == 6


def test_a_fault_in_clean_up_belongs_to_the_case(tmp_path):
    ways = ["segfault", "abort", "hang"]
    results = run_lab(between_passes("lab.fault_in_clean_up", ways), cwd=tmp_path)

    assert results.counts == {"passed": 6, "error": 3}
    for how in ways:
        assert results[f"t[how={how},n=2]"]["message"] == f"{ENDINGS[how]} while cleaning up"


def test_a_crash_is_seen_though_a_fork_holds_the_workers_connection_open(tmp_path):
    results = run_lab("tests: [{name: t, steps: [lab.fork: , lab.fault: abort]}]", cwd=tmp_path)

    assert "SIGABRT" in results["t"]["message"]
    wait_until_gone(logged(tmp_path))


def test_a_timeout_names_every_threads_step_and_blames_one_that_is_not_waiting(tmp_path):
    plan = """\
        tests:
          - name: t
            threads: 3
            timeout: 2s
            steps:
              - {lab.fault: hang, if: thread == 2}
              - barrier:
        """
    case = run_lab(plan, cwd=tmp_path)["t"]

    assert case["message"] == (
        "timed out after 2s, with threads 0, 1 in barrier (line 7); thread 2 in lab.fault (line 6)"
    )
    assert (case["failure"]["thread"], case["failure"]["line"]) == ("thread 2", 6)
    assert [thread["step"] for thread in case["threads"]] == [1, 1, 0]


def test_a_fault_inside_the_runtime_carries_what_the_library_printed(tmp_path):
    plan = """\
        tests:
          - name: t
            matrix: {call: [hipHostMalloc, hipHostFree, hipStreamCreateWithPriority, hipNothing]}
            env: {HIP_FAULT: '$(call + ":abort")', HIP_FAULT_SAY: Memory access fault}
            steps:
              - {hip.host_malloc: 4KiB, expect_status: success}
        """
    results = run_lab(plan, "--backend", "hip", cwd=tmp_path, env=faulty())

    assert [case["message"].partition("SIGABRT")[2] for case in results.cases] == [
        ", with thread 0 in hip.host_malloc (line 6)",
        " while cleaning up",
        " while starting up, before the first step",
        "",
    ]
    assert results.counts == {"error": 3, "passed": 1}
    for case in results.having("error"):
        assert case["output"] == "Memory access fault (stdout)\nMemory access fault (stderr)\n"
    assert "Memory access fault" in (results.out / "junit.xml").read_text()


def test_a_worker_whose_runtime_never_starts_is_not_the_known_crash(tmp_path):
    plan = """
        tests:
          - name: t
            matrix: {fault: ["hipGetDeviceCount:hang", "hipDeviceSynchronize:segfault"]}
            env: {HIP_FAULT: $fault}
            xfail: {status: error, reason: known}
            steps: [{hip.device_synchronize: , expect_status: success}]
        """
    flags = ("--backend", "hip", "--startup-timeout", "4s")
    never_started, crashed = run_lab(plan, *flags, cwd=tmp_path, env=faulty()).cases

    assert (never_started["status"], crashed["status"]) == ("error", "xfailed")
    assert "4s (--startup-timeout) while starting up" in never_started["message"]


@pytest.mark.parametrize(
    ("fault", "backend", "words"),
    [
        ("segfault", "auto", "was killed by SIGSEGV"),
        ("abort", "hip", "was killed by SIGABRT"),
        ("hang", "auto", "hung for 4s"),
    ],
)
def test_a_fault_in_discovery_is_an_error_and_host_cases_still_run(tmp_path, fault, backend, words):
    env = faulty("hipGetDeviceCount", fault, say="ring timeout")
    flags = ("--backend", backend, "--startup-timeout", "4s" if fault == "hang" else "60s")
    results = run_lab(GPU_AND_HOST, *flags, cwd=tmp_path, env=env | {"CUDA_VISIBLE_DEVICES": "-1"})

    assert results.exit_code == 3
    assert statuses(results) == {"run[backend hip]": "error", "gpu": "skipped", "host": "passed"}
    assert words in results["run[backend hip]"]["message"]
    assert "ring timeout (stderr)" in results["run[backend hip]"]["output"]
    assert assert_reports(results.out)["errors"] == 1


def test_a_broken_runtime_is_only_a_note_to_a_plan_that_needs_no_gpu(tmp_path):
    env = faulty("hipGetDeviceCount", "segfault")
    results = cli.run_text(PASSING, cwd=tmp_path, env=env)

    assert results.exit_code == 0
    assert "SIGSEGV" in notes(results)


def test_a_worker_that_finds_fewer_gpus_than_the_run_began_with_errs(tmp_path):
    # The plugin loads in the supervisor once discovery has started, and hides a GPU from workers.
    (tmp_path / "unplug.py").write_text("import os\nos.putenv('ROCR_VISIBLE_DEVICES', '1')\n")
    flags = ("--backend", "hip", "--plugin", "unplug.py")
    results = run_lab(GPU_AND_HOST, *flags, cwd=tmp_path, env=faulty())

    assert statuses(results) == {"gpu": "error", "host": "passed"}
    assert "this worker sees 1 GPU, and should see 2" in results["gpu"]["message"]


@pytest.mark.parametrize(("how", "status"), [("abort", "error"), ("kill", "passed")])
def test_a_crash_between_cases_is_told_and_a_kill_from_outside_costs_nothing(tmp_path, how, status):
    plan = f"""
        tests:
          - {{name: first, steps: [lab.fault_on_cue: {how}]}}
          - {{name: beside, env: {{OTHER: worker}}, steps: [lab.outlast_lurker: ]}}
          - {{name: next, exclusive: true, steps: [assert: 1 < 2]}}
        """
    results = run_lab(plan, "-j", 2, cwd=tmp_path)

    assert statuses(results) == {"first": "passed", "beside": "passed", "next": status}
    if how == "abort":
        assert results["next"]["message"] == (
            "the worker was killed by SIGABRT before this case began; "
            "the last that it ran was plan/first"
        )


def test_huge_output_keeps_its_head_and_tail_and_endless_output_is_stopped(tmp_path):
    plan = """
        tests:
          - {name: much, steps: [lab.flood: 50]}
          - {name: too-much, steps: [lab.flood: 300, sleep: 50s]}
          - {name: quiet, steps: [assert: 1 < 2]}
        """
    results = run_lab(plan, cwd=tmp_path)

    assert statuses(results) == {"much": "passed", "too-much": "error", "quiet": "passed"}
    assert "printing more than 256 MiB" in results["too-much"]["message"]
    for output in (results["much"]["output"], results["too-much"]["output"]):
        assert output.startswith("first words \\xff") and output.endswith("last words")
        assert "bytes left out" in output and len(output) < limits.KEPT_OUTPUT_BYTES + 100
    assert "output" not in results["quiet"]
    assert_reports(results.out)


def test_a_process_that_will_not_die_is_given_up_on(monkeypatch):
    from planrunner.executor.processes.posix import Process

    pid = os.posix_spawnp("sleep", ["sleep", "300"], os.environ)
    process = Process(pid)
    with monkeypatch.context() as stuck_in_a_driver:
        stuck_in_a_driver.setattr(os, "kill", lambda *_: None)
        assert process.stop(patience=0.05) is None

    os.kill(pid, signal.SIGKILL)
    wait_until(process.has_ended)


def test_a_worker_that_freezes_halfway_through_a_message_does_not_hold_us(monkeypatch):
    from planrunner.executor.processes import posix

    monkeypatch.setattr(posix, "_SECONDS_MID_MESSAGE", 1)
    ours, theirs = posix.pipe()
    with ours, theirs:
        os.write(theirs.fileno(), b"\0\0\1\0 and no more")
        with pytest.raises(OSError):
            ours.recv_bytes()
