"""Placement on a real multi-node kernel, by AMD's real runtime over emulated GPUs.

A worker takes a minute to start there, and an expected failure retires it. So a run has at most
one of those, as its last case.
"""

import json
import shlex

from tests.support import cli
from tests.support.guest import run_in_guest
from tests.support.junit import assert_valid_junit
from tests.support.rocm import emulated

NUMA, LOCALITY = cli.PLANS / "numa.yaml", cli.PLANS / "gpu-locality.yaml"
SMALL = ["--set", "size=256KiB", "--set", "threads=[2]"]
PATIENT = ["--startup-timeout", "900s", "--timeout", "900s", "--jobs", "1"]
BOUND = "pinned-follows-policy[policy=bind,node=%d,gpu=0,flags=%s,threads=2]"
FALSE_CLAIM = """
    name: claim
    tests:
      - name: on-node-0
        steps:
          - {numa.alloc: {size: 64KiB, nodes: "$machine.memory_nodes[-1]"}, as: buffer}
          - buffer.fill: {buffer: $buffer, byte: 1}
          - numa.expect: {buffer: $buffer, nodes: 0}
"""
# A case that imports numpy does so under its own policy, and would fill a node of 32 MiB.
IMPORT_NUMPY = """
    name: warm-up
    tests:
      - name: numpy
        steps:
          - {numa.alloc: 512KiB, as: buffer}
          - buffer.fill: {buffer: $buffer, seed: 1}
          - buffer.expect: {buffer: $buffer, seed: 1}
"""
FIRST_TOUCH = """
    name: first-touch
    tests:
      - name: beside-the-gpu
        steps:
          - numa.run_on: {nodes: $machine.gpu(0).node}
          - {hip.host_malloc: {size: 256KiB, flags: [numa_user]}, as: pinned}
          - numa.expect: {buffer: $pinned, nodes: $machine.gpu(0).node}
"""


def in_guest(folder, topology, *commands):
    """The emulator is built first, since the guest would take minutes over it."""
    env = emulated()
    built = cli.planrunner("topology", "--backend", "emulated", cwd=folder, env=env)
    assert built.returncode == 0, built.stderr
    return run_in_guest("\n".join(commands), folder, topology, env, timeout=3000)


def command(*arguments):
    return shlex.join(map(str, [*cli.PLANRUNNER, "run", *arguments, *PATIENT, "--out", "real"]))


def on_gpus(nodes):
    return ["--backend", "emulated", "--emulated-nodes", nodes]


def keywords(*texts):
    return [word for text in texts for word in ("-k", text)]


def outcomes(results):
    return {case["id"].partition("/")[2]: case["status"] for case in results.cases}


def not_passed(results):
    return {name: status for name, status in outcomes(results).items() if status != "passed"}


def assert_the_simulator_agrees(real, arguments, folder):
    (folder / "guest.json").write_text(json.dumps(real.header["machine"]))
    simulated = cli.run(*arguments, "--backend", "sim", "--topology", "guest.json", cwd=folder)
    assert outcomes(simulated) == outcomes(real)


def test_four_nodes_pass_every_case(tmp_path):
    plans = [NUMA, LOCALITY, *SMALL]
    done = in_guest(tmp_path, "four", command(*plans, *on_gpus("0,1")))

    real = cli.Results(tmp_path / "real")
    machine = real.header["machine"]
    assert (machine["backend"], machine["memory_nodes"]) == ("emulated", [0, 1, 2])
    assert [gpu["node"] for gpu in machine["gpus"]] == [0, 1]
    assert not_passed(real) == {}, done.stdout
    assert_valid_junit(real.out / "junit.xml")
    assert_the_simulator_agrees(real, plans, tmp_path)


def test_a_memory_only_node_is_out_of_numa_users_reach(tmp_path):
    out_of_reach = BOUND % (2, "numa_user")
    chosen = keywords("locality", BOUND % (0, "numa_user"), BOUND % (2, "default"), out_of_reach)
    plans = [LOCALITY, NUMA, *SMALL, *chosen]
    # That leaves two nodes with CPUs. With three, the runtime would reach node 2 by luck.
    offline = "echo 0 > /sys/devices/system/cpu/cpu2/online"
    done = in_guest(tmp_path, "four", offline, command(*plans, *on_gpus("1")))

    real = cli.Results(tmp_path / "real")
    assert not_passed(real) == {out_of_reach: "xfailed"}, done.stdout
    assert real.counts["passed"] == 3
    assert_the_simulator_agrees(real, plans, tmp_path)


def test_on_a_sparse_id_the_runtime_places_nothing_and_first_touch_does_not_hide_it(tmp_path):
    misplaced, out_of_reach = BOUND % (1, "default"), BOUND % (4, "numa_user")
    host = ["pages[policy=bind,node=4,threads", "pages[policy=interleave,node=4,thr", "source=4"]
    pinned = ["first-touch", "locality", misplaced, BOUND % (1, "numa_user"), out_of_reach]
    plans = [cli.write_plan(tmp_path, FIRST_TOUCH), LOCALITY, NUMA, *SMALL]
    done = in_guest(tmp_path, "sparse", command(*plans, *keywords(*host, *pinned), *on_gpus("4")))

    real = cli.Results(tmp_path / "real")
    assert real.header["machine"]["memory_nodes"] == [0, 1, 4]
    assert outcomes(real)["beside-the-gpu"] == "passed"
    expected = {"thread-per-gpu": "skipped", misplaced: "skipped", out_of_reach: "xfailed"}
    assert not_passed(real) == expected, done.stdout
    for case in real.having("skipped"):
        assert "driver's number for the GPU's node" in case["message"]


def test_ids_above_63_hold_ordinary_pages_and_a_false_claim_fails(tmp_path):
    texts = ["claim/", "node=64,threads", "=63,target=64", "=67,target=1]", "missing-node"]
    chosen = keywords(*texts, "interleave,node=0,threads", "warm-up/")
    first = cli.write_plan(tmp_path, IMPORT_NUMPY, "warm-up.yaml")
    plans = [first, NUMA, cli.write_plan(tmp_path, FALSE_CLAIM), "--set=size=512KiB"]
    plans += [*SMALL[2:], *chosen]
    done = run_in_guest(command(*plans, "--backend", "none"), tmp_path, "wide", timeout=3000)

    real = cli.Results(tmp_path / "real")
    assert real.header["machine"]["memory_nodes"] == list(range(68))
    assert not_passed(real) == {"on-node-0": "failed"}, done.stdout
    assert real["on-node-0"]["message"].startswith("16 of 16 pages on node 67, wanted node 0")
    assert_the_simulator_agrees(real, plans, tmp_path)
