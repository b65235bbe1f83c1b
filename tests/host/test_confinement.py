"""A cpuset or the memlock limit is named when it is the cause, or narrows the run."""

import json
from dataclasses import replace

import pytest

from planrunner.core.errors import CallFailed
from planrunner.core.records import StepOutline
from planrunner.core.units import MiB
from planrunner.engine.findings import Ending, describe
from planrunner.host import confinement
from planrunner.host.topologies import named_topology
from tests.support import cli

WHOLE = named_topology("mi250x-nps4")
NODE = "this process's cpuset forbids memory on node 1, and allows only node 0"
CPUS = "this process's cpuset or affinity mask forbids CPU"
STEPS = {
    "alloc": ("numa.alloc: {size: 1MiB, nodes: 1}", NODE),
    "policy": ("numa.set_policy: {mode: interleave, nodes: [0, 1]}", NODE),
    "move": ("numa.move: {buffer: $b, node: 1}", NODE),
    "expect": ("numa.expect: {buffer: $b, nodes: 1}", NODE),
    "cpus": ("numa.run_on: {cpus: 0-2}", f"{CPUS} 2, and allows only CPUs 0-1"),
    "no-cpu": ("numa.run_on: {cpus: 2}", f"{CPUS} 2,"),
    "node-cpus": ("numa.run_on: {nodes: 1}", CPUS),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpuset")
    confined = replace(WHOLE, cpus=(0, 1), memory_nodes=(0,), backend="sim")
    (folder / "confined.json").write_text(json.dumps(confined.to_json()))
    start = "{numa.alloc: 4KiB, as: b}, buffer.fill: {buffer: $b, byte: 1}"
    plan = "tests:\n" + "".join(
        f"- {{name: {name}, steps: [{start}, {step}, assert: 1 < 2]}}\n"
        for name, (step, _) in STEPS.items()
    )
    plan += "- {name: guarded, requires: {memory_nodes: 2}, steps: [assert: 1 < 2]}\n"
    plan += "- {name: absent, steps: [numa.alloc: {size: 1MiB, nodes: 9}, assert: 1 < 2]}\n"
    return cli.run_text(plan, "--topology", "confined.json", cwd=folder)


@pytest.mark.parametrize("name", STEPS)
def test_a_failure_names_the_cpuset(results, name):
    assert results[name]["status"] == "failed"
    assert STEPS[name][1] in results[name]["message"]


def test_a_node_that_does_not_exist_is_not_the_cpusets_doing(results):
    assert results["absent"]["status"] == "failed"
    assert "cpuset" not in results["absent"]["message"]


def test_a_skip_and_the_runs_notes_name_it(results):
    notes = "\n".join(results.header["notes"])

    assert "cpuset forbids memory on nodes 1-3" in results["guarded"]["message"]
    assert "cpuset forbids memory on nodes 1-3" in notes and CPUS in notes


@pytest.mark.parametrize("name", ["mi250x-nps4", "nps4-memoryless", "gh200", "cxl-2socket"])
def test_a_whole_machine_gets_no_note(name):
    assert confinement.notes(named_topology(name), ["hip.host_malloc"]) == []


def test_the_memlock_limit_is_named_only_where_memory_is_pinned():
    machine = replace(WHOLE, backend="hip", memlock_bytes=8 * MiB)

    def message(call, machine):
        ending = Ending(CallFailed(call, "hipErrorOutOfMemory"), 0)
        return describe(ending, [StepOutline("step", "", 1, 0)], machine).message

    assert "may lock only 8 MiB" in message("hipHostRegister", machine)
    assert "lock" not in message("hipMalloc", machine)
    assert "lock" not in message("hipHostMalloc", replace(machine, backend="sim"))
    assert "ulimit -l" in confinement.notes(machine, ["hip.host_malloc"])[0]
    assert confinement.notes(machine, ["hip.malloc"]) == []
