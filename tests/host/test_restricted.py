"""The Linux host under real seccomp filters."""

import json
import subprocess
import sys

import pytest

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.host import features
from planrunner.host.linux import syscalls
from planrunner.host.native import open_host
from planrunner.host.protocol import Mode, Policy
from tests.support.needs import ROOT
from tests.support.seccomp import DOCKER, DOCKER_WITH_SYS_NICE, filtered

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")

POLICIES = {features.THREAD_POLICY, features.READ_POLICY, features.RANGE_POLICY}


def python_under(rules, *arguments):
    command = filtered(rules, sys.executable, "-m", *arguments)
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def machine():
    machine = open_host().machine
    if set(machine.blocked) & (set(features.ALL) - {features.HUGE_PAGES}):
        pytest.skip("this machine is restricted already")
    return machine


@pytest.mark.parametrize(
    ("status", "remedy"), [("EPERM", "seccomp"), ("ENOSYS", "CONFIG_NUMA"), ("0", "gVisor")]
)
@pytest.mark.parametrize(
    ("call", "feature"),
    [
        ("set_mempolicy", features.THREAD_POLICY),
        ("get_mempolicy", features.READ_POLICY),
        ("mbind", features.RANGE_POLICY),
        ("sched_setaffinity", features.AFFINITY),
        ("getcpu", features.CURRENT_CPU),
    ],
)
def test_a_refused_or_faked_call_costs_only_its_own_feature(machine, call, feature, status, remedy):
    report = json.loads(python_under(f"{call}:{status}", "tests.host.features_in_use"))
    assert set(report["blocked"]) - set(machine.blocked) == {feature}
    assert report["refusals"][feature] == report["blocked"][feature]
    assert set(report["refusals"]) <= set(report["blocked"])
    assert call in report["blocked"][feature] and remedy in report["blocked"][feature]


@pytest.mark.parametrize("rules", [DOCKER_WITH_SYS_NICE, "move_pages:0"])
def test_without_move_pages_the_host_still_conforms(machine, rules):
    report = json.loads(python_under(rules, "tests.host.features_in_use"))
    assert report["blocked"] == machine.blocked
    suite = "tests/host/test_conformance.py"
    assert " passed" in python_under(
        rules, "pytest", "-qp", "no:cacheprovider", suite, "-k", "native"
    )


def test_dockers_default_profile_names_the_capability_to_add(machine):
    report = json.loads(python_under(DOCKER, "tests.host.features_in_use"))
    lost = {*POLICIES, features.PAGE_MOVE}
    if sum(node.total_bytes != 0 for node in machine.nodes) > 1:
        lost.add(features.PAGE_QUERY)
    assert set(report["refusals"]) - set(machine.blocked) == lost
    assert all("--cap-add SYS_NICE" in report["refusals"][feature] for feature in lost)


def test_a_mode_that_the_kernel_rejects_names_the_kernel_that_has_it(machine, monkeypatch):
    def older_mbind(address, size, policy, real=syscalls.mbind):
        if policy.mode is Mode.WEIGHTED_INTERLEAVE:
            raise CallFailed("mbind", "EINVAL")
        real(address, size, policy)

    monkeypatch.setattr(syscalls, "mbind", older_mbind)
    with pytest.raises(Unsupported, match=r"weighted_interleave policy; it needs Linux 6\.9"):
        open_host().set_policy(Policy(Mode.WEIGHTED_INTERLEAVE, machine.memory_nodes))
