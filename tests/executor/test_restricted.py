"""On a restricted machine whatever can run does, and the rest skips with the remedy."""

import re

import pytest

from planrunner.host import features
from tests.executor.helpers import (
    AS_A_USER,
    PASSING,
    WITH_PRIVATE_MOUNTS,
    assert_reports,
    linux_only,
    shell,
    statuses,
)
from tests.support import cli
from tests.support.guest import run_in_guest
from tests.support.rocm import faulty, preloaded
from tests.support.seccomp import DOCKER, DOCKER_WITH_SYS_NICE, filtered

pytestmark = linux_only

WITHOUT_NUMA = ",".join(f"{call}:ENOSYS" for call in DOCKER.split(","))
ONE_CALL_EACH = """
    params: {node: '$machine.memory_nodes[0]'}
    tests:
      - name: policy
        steps: [{numa.set_policy: {mode: bind, nodes: $node}, expect_status: success}]
      - name: placed
        steps:
          - {numa.alloc: {size: 64KiB, mode: bind, nodes: $node}, as: buf}
          - buffer.fill: {buffer: $buf, byte: 1}
          - numa.expect: {buffer: $buf, nodes: $node}
      - name: cpus
        steps: [{numa.run_on: {cpus: '$machine.cpus[0]'}, expect_status: success}]
      - name: data
        steps:
          - {numa.alloc: 64KiB, as: buf}
          - buffer.fill: {buffer: $buf, seed: 1}
          - buffer.expect: {buffer: $buf, seed: 1}
    """


def findings(report):
    """Doctor's rows: the mark and the details, by subject."""
    rows = (re.split(r"  +", line.strip()) for line in report.splitlines() if line[:2] == "  ")
    return {subject: (mark, "".join(details)) for mark, subject, *details in rows}


@pytest.mark.parametrize(
    ("under", "remedy"),
    [
        pytest.param(filtered(DOCKER), "--cap-add SYS_NICE", id="docker"),
        pytest.param(filtered(WITHOUT_NUMA), "CONFIG_NUMA", id="kernel without NUMA"),
        pytest.param(filtered(DOCKER_WITH_SYS_NICE), None, id="docker with SYS_NICE"),
        pytest.param(AS_A_USER, None, id="not root"),
    ],
)
def test_what_is_blocked_skips_with_the_remedy_that_doctor_gives(tmp_path, under, remedy):
    cli.write_plan(tmp_path, ONE_CALL_EACH)
    script = 'planrunner run plan.yaml "$NUMA" --backend sim -j2 >&2 && planrunner doctor'
    done = shell(script, tmp_path, under, {"NUMA": cli.PLANS / "numa.yaml"})

    assert done.returncode == 0, done.stderr
    results, seen = cli.Results(tmp_path / "results"), findings(done.stdout)
    assert results["cpus"]["status"] == results["data"]["status"] == "passed"
    assert seen[features.AFFINITY] == ("ok", "")
    for test, feature in (
        ("policy", "thread memory policies"),
        ("placed", "placing an allocation"),
    ):
        case = results[test]
        assert case["status"] == ("skipped" if remedy else "passed")
        assert (remedy or "") in case["message"]
        assert seen[feature] == ("no" if remedy else "ok", case["message"])


def test_a_driver_with_no_working_runtime_is_the_wrong_machine_for_a_gpu_plan(tmp_path):
    cli.write_plan(tmp_path, PASSING, "host.yaml")
    cli.write_plan(tmp_path, "tests: [{name: t, requires: {gpus: 1}, steps: [exec: [uname]]}]")
    script = """
        mkdir dev; touch dev/{null,nvidiactl,nvidia0}
        mount --bind /dev/null dev/null; mount --rbind dev /dev
        planrunner run host.yaml >/dev/null; echo $?
        planrunner run plan.yaml host.yaml >/dev/null; echo $?
        planrunner list plan.yaml &>/dev/null; echo $?
        planrunner doctor >doctor.txt; echo $?
        """
    done = shell(script, tmp_path, WITH_PRIVATE_MOUNTS)

    assert done.stdout.split() == ["0", "3", "3", "3"], done.stderr
    results = cli.Results(tmp_path / "results")
    assert statuses(results) == {"run[backend cuda]": "error", "t": "skipped", "fine": "passed"}
    mark, details = findings((tmp_path / "doctor.txt").read_text())["cuda"]
    assert mark == "BROKEN" and "driver is present (/dev/nvidia0), but" in details
    assert details in results["run[backend cuda]"]["message"]


def test_doctor_shows_a_working_runtime_and_one_that_crashes(tmp_path):
    healthy = cli.planrunner("doctor", cwd=tmp_path, env=preloaded())
    assert healthy.returncode == 0
    assert "2 GPUs, ROCm" in healthy.stdout and "auto takes hip" in healthy.stdout

    env = faulty("hipGetDeviceCount", "abort", say="ring timeout")
    broken = cli.planrunner("doctor", cwd=tmp_path, env=env | {"CUDA_VISIBLE_DEVICES": "-1"})
    assert broken.returncode == 3
    assert "SIGABRT" in broken.stdout and "ring timeout (stderr)" in broken.stdout


IN_A_CPUSET = """
    tests:
      - name: t
        matrix: {node: $machine.memory_nodes, size: [1MiB, 400MiB, 2MiB]}
        exclude: [{node: 1, size: 400MiB}]
        timeout: 3m
        steps:
          - numa.set_policy: {mode: bind, nodes: $node}
          - {numa.alloc: $size, as: buf}
          - buffer.fill: {buffer: $buf, byte: 1}
          - numa.expect: {buffer: $buf, nodes: $node}
      - {name: three-nodes, requires: {memory_nodes: 3}, steps: [assert: 1 < 2]}
    """
GUEST_SCRIPT = """
    cd /sys/fs/cgroup
    echo +cpuset >cgroup.subtree_control
    mkdir job; echo 0-1 >job/cpuset.cpus; echo 1-2 >job/cpuset.mems; echo $$ >job/cgroup.procs
    cd "$OLDPWD"
    python -m planrunner doctor >doctor.txt &
    python -m planrunner run plan.yaml --backend none; status=$?
    wait; exit $status
    """


def test_in_a_cpuset_an_exhausted_node_costs_one_case(tmp_path):
    cli.write_plan(tmp_path, IN_A_CPUSET)
    done = run_in_guest(GUEST_SCRIPT, tmp_path)

    assert done.returncode == 1, done.stdout + done.stderr
    results = cli.Results(tmp_path / "results")
    assert results.counts == {"passed": 4, "error": 1, "skipped": 1}
    assert {case["params"]["node"] for case in results.having("passed")} == {1, 2}
    assert results["t[node=2,size=400MiB]"]["message"] == (
        "the worker was killed by SIGKILL, from the kernel's out-of-memory killer, "
        "with thread 0 in buffer.fill (line 10)"
    )
    assert "may use 2; this process's cpuset forbids" in results["three-nodes"]["message"]
    assert "cpuset forbids memory on node 0" in "\n".join(results.header["notes"])
    assert assert_reports(results.out)["errors"] == 1

    seen = findings((tmp_path / "doctor.txt").read_text())
    assert seen["memory"][1].startswith("only nodes 1-2 of nodes 0-2")
    assert seen["CPUs"][1].startswith("only CPUs 0-1 of CPUs 0-2")
