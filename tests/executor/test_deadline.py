"""A run has its verdict by the deadline, and a hung GPU costs one timeout."""

import time
from types import SimpleNamespace

import pytest

from planrunner.executor import discovery
from planrunner.executor.deadline import Deadline
from planrunner.executor.processes import Child
from tests.executor.helpers import assert_reports, linux_only, run_lab, statuses
from tests.support import cli

MACHINE = """
nodes: [{id: 0, cpus: 0-3, total_bytes: 8GiB}]
gpus: [{node: 0, pci: "c1:00.0", serial: S0}, {node: 0, pci: "c5:00.0", serial: S1}]
"""
ON_EACH_GPU = """
tests:
  - name: set
    matrix: {n: [1, 2, 3], card: $machine.gpus}
    device: $card
    steps:
      - {hip.malloc: 4KiB, as: buffer}
      - hip.memset: {buffer: $buffer, byte: 1}
      - hip.device_synchronize:
      - {hip.host_malloc: {size: 4KiB, flags: [mapped, numa_user]}, as: pinned, if: n < 3}
      - buffer.expect: {buffer: $buffer, byte: 1}
  - {name: host, steps: [assert: 1 < 2]}
"""
HUNG_GPU = "GPU 1 (0000:c5:00.0, serial S1) hung"


def verdict(results):
    return (results.out / "verdict.txt").read_text()


@pytest.fixture
def with_fault(tmp_path):
    def run(fault, *flags):
        cli.write_plan(tmp_path, MACHINE, "machine.yaml")
        machine = ("--topology", "machine.yaml", "--sim-fault", fault)
        return cli.run_text(ON_EACH_GPU, *machine, *flags, cwd=tmp_path)

    return run


def test_the_deadline_cuts_a_hang_short_and_the_verdict_names_the_gpu(with_fault):
    results = with_fault("gpu-hangs", "--deadline", "4s", "--retries", "2")
    assert statuses(results) == {"set[n=1,card=0]": "passed", "set[n=1,card=1]": "error"}
    assert verdict(results).startswith(f"{HUNG_GPU}: cut short after ")
    assert "by --deadline 4s, with thread 0 in hip.device_synchronize" in verdict(results)
    assert (results.exit_code, results.lines[-1]["stopped"]) == (1, "--deadline 4s ran out")
    assert_reports(results.out)


def test_a_soak_does_not_repeat_the_cases_of_a_hung_gpu(with_fault):
    flags = ("--timeout=1s", "--deadline=5m", "--duration=4s", "-k", "card=1")
    results = with_fault("gpu-hangs", *flags)
    assert (results.exit_code, results.counts) == (1, {"error": 4})


@pytest.mark.parametrize(
    "flags", [("--deadline", "5m"), ("--startup-timeout", "3s")], ids=["at once", "after a probe"]
)
def test_a_hung_gpu_costs_one_timeout_and_the_others_are_still_tested(with_fault, flags):
    results = with_fault("gpu-hangs", "--timeout", "1s", *flags)
    first, *rest = results.having("error")
    assert first["message"].startswith(f"{HUNG_GPU}: timed out after 1s")
    assert first["cause"] == "hung_gpu"
    refusal = f"not run, since {HUNG_GPU} in plan/set[n=1,card=1]"
    assert [case["message"] for case in rest] == [refusal] * 2
    assert (results.exit_code, results.counts) == (1, {"passed": 4, "error": 3})
    assert verdict(results).endswith("; 3 bad cases in all, on GPU 1 (simulated)\n")


def test_with_time_to_spare_a_call_that_hangs_does_not_condemn_its_gpu(with_fault):
    results = with_fault("call-hangs", "--timeout", "1s")
    assert [case["message"][:9] for case in results.having("error")] == ["timed out"] * 2
    assert statuses(results)["set[n=3,card=1]"] == "passed"


def test_no_xfail_excuses_the_deadline_and_resuming_keeps_the_error(tmp_path):
    plan = """
    tests:
      - {name: hangs, xfail: {status: error, reason: known}, steps: [lab.fault: hang]}
      - {name: later, steps: [assert: 1 < 2]}
    """
    results = run_lab(plan, "--deadline", "3s", cwd=tmp_path)
    assert (results.exit_code, statuses(results)) == (1, {"hangs": "error"})
    assert verdict(results).startswith("plan/hangs: cut short after ")
    results = run_lab(plan, "--resume", cwd=tmp_path)
    assert (results.exit_code, statuses(results)) == (1, {"hangs": "error", "later": "passed"})


def test_a_worker_that_hangs_as_it_exits_does_not_pass_at_the_deadline(tmp_path):
    plan = "tests: [{name: t, steps: [lab.fault_at_exit: hang]}]"
    results = run_lab(plan, "--deadline", "3s", cwd=tmp_path)
    assert results.exit_code == 1 and "by --deadline 3s while exiting" in verdict(results)


@linux_only
def test_neither_discovery_nor_a_process_that_will_not_die_outlasts_the_deadline(monkeypatch):
    monkeypatch.setattr(discovery, "_describe", lambda backend, link: time.sleep(600))
    probe, waits = discovery.Probe("cuda"), []
    child: Child = probe._child
    process = child._process
    child._process = SimpleNamespace(stop=lambda patience: waits.append(patience))
    try:
        found = probe.result(600, deadline=Deadline(0.2))
    finally:
        process.stop(10)
    assert found.is_broken and "was cut short by --deadline 200ms" in found.reason
    assert len(waits) == 1 and waits[0] <= 2
