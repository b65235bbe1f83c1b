"""Placement on a real multi-node kernel, by AMD's real runtime over emulated GPUs.

A worker takes most of a minute to start there, and each bad case costs one. So these choose few.
"""

import json
import shlex
import subprocess

from tests.support import cli
from tests.support.guest import run_in_guest
from tests.support.junit import assert_valid_junit
from tests.support.rocm import emulated

NUMA, LOCALITY = cli.PLANS / "numa.yaml", cli.PLANS / "gpu-locality.yaml"
SMALL = ["--set", "size=256KiB", "--set", "threads=[2]"]
PATIENT = ["--startup-timeout", "900s", "--timeout", "900s", "--jobs", "1"]
ONE_OUT_OF_REACH = "pinned-follows-policy[policy=bind,node=%d,gpu=0,flags=numa_user,threads=2]"
FALSE_CLAIM = """
    name: claim
    tests:
      - name: on-node-0
        steps:
          - {numa.alloc: {size: 64KiB, nodes: "$machine.memory_nodes[-1]"}, as: buffer}
          - buffer.fill: {buffer: $buffer, byte: 1}
          - numa.expect: {buffer: $buffer, nodes: 0}
"""
# The runtime places pages through libnuma's mbind, and planrunner through the system call.
NO_PLACEMENT = "long mbind(void) { return 0; }"


def in_guest(folder, topology, *commands):
    """The emulator is built first, since the guest would take minutes over it."""
    env = emulated()
    built = cli.planrunner("topology", "--backend", "emulated", cwd=folder, env=env)
    assert built.returncode == 0, built.stderr
    return run_in_guest("\n".join(commands), folder, topology, env, timeout=3000)


def command(out, *arguments):
    return shlex.join(map(str, [*cli.PLANRUNNER, "run", *arguments, *PATIENT, "--out", out]))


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


def test_four_nodes_pass_and_a_runtime_that_places_nothing_fails(tmp_path):
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "no-placement.so"]
    emulated()
    subprocess.run(compiler, input=NO_PLACEMENT, text=True, check=True)
    plans = [NUMA, LOCALITY, *SMALL]
    done = in_guest(
        tmp_path,
        "four",
        command("healthy", *plans, *on_gpus("0,1")),
        f"LD_PRELOAD={tmp_path}/no-placement.so {command('broken', LOCALITY, *on_gpus('1'))}",
    )

    healthy = cli.Results(tmp_path / "healthy")
    machine = healthy.header["machine"]
    assert (machine["backend"], machine["memory_nodes"]) == ("emulated", [0, 1, 2])
    assert [gpu["node"] for gpu in machine["gpus"]] == [0, 1]
    assert not_passed(healthy) == {}, done.stdout
    assert_valid_junit(healthy.out / "junit.xml")
    assert_the_simulator_agrees(healthy, plans, tmp_path)

    broken = cli.Results(tmp_path / "broken")["thread-per-gpu"]
    assert broken["status"] == "failed"
    assert "pinned memory: 1,024 of 1,024 pages on node 0, wanted node 1" in broken["message"]


def test_a_memory_only_node_is_out_of_numa_users_reach(tmp_path):
    out_of_reach = ONE_OUT_OF_REACH % 2
    chosen = keywords("locality", out_of_reach, "registered-keeps-pages[policy=bind,node=2")
    plans = [LOCALITY, NUMA, *SMALL, *chosen, "-k", "bind,node=1,gpu=0"]
    # That leaves two nodes with CPUs. With three, the runtime would reach node 2 by luck.
    offline = "echo 0 > /sys/devices/system/cpu/cpu2/online"
    done = in_guest(tmp_path, "four", offline, command("real", *plans, *on_gpus("1")))

    real = cli.Results(tmp_path / "real")
    assert not_passed(real) == {out_of_reach: "xfailed"}, done.stdout
    assert outcomes(real)["thread-per-gpu"] == "passed"
    assert_the_simulator_agrees(real, plans, tmp_path)


def test_sparse_ids_are_out_of_numa_users_reach_and_mislead_the_runtime(tmp_path):
    out_of_reach = ONE_OUT_OF_REACH % 4
    chosen = keywords("locality", out_of_reach, "node=4,threads", "source=4", "bind,node=1,gpu=0")
    plans = [LOCALITY, NUMA, *SMALL, *chosen, "-k", "registered-keeps-pages[policy=bind,node=4"]
    done = in_guest(tmp_path, "sparse", command("real", *plans, *on_gpus("1,4")))

    real = cli.Results(tmp_path / "real")
    assert real.header["machine"]["memory_nodes"] == [0, 1, 4]
    assert not_passed(real) == {out_of_reach: "xfailed", "thread-per-gpu": "skipped"}, done.stdout
    assert "driver's number for the GPU's node" in real["thread-per-gpu"]["message"]


def test_ids_above_63_hold_ordinary_pages_and_a_false_claim_fails(tmp_path):
    texts = ["claim/", "node=64,threads", "=63,target=64", "=67,target=1]", "missing-node"]
    chosen = keywords(*texts, "interleave,node=0,threads")
    plans = [NUMA, cli.write_plan(tmp_path, FALSE_CLAIM), "--set=size=512KiB", *SMALL[2:], *chosen]
    done = run_in_guest(command("real", *plans, "--backend", "none"), tmp_path, "wide")

    real = cli.Results(tmp_path / "real")
    assert real.header["machine"]["memory_nodes"] == list(range(68))
    assert not_passed(real) == {"on-node-0": "failed"}, done.stdout
    assert real["on-node-0"]["message"].startswith("16 of 16 pages on node 67, wanted node 0")
    assert_the_simulator_agrees(real, plans, tmp_path)
