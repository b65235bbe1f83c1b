"""The main job on a real multi-node kernel, through the real hip-python over the stand-in."""

import json
import shlex

import pytest

from tests.support import cli
from tests.support.guest import run_in_guest
from tests.support.junit import assert_valid_junit
from tests.support.standin import build_standin

CLAIMS = """
    name: claims
    tests:
      - name: pages
        matrix:
          memory: [pageable, pinned]
          claimed: ["$machine.memory_nodes[-1]", 0]
        steps:
          - numa.set_policy: {mode: bind, nodes: "$machine.memory_nodes[-1]"}
          - {numa.alloc: 64KiB, if: memory == 'pageable', as: buffer}
          - {hip.host_malloc: {size: 64KiB, flags: [numa_user]}, if: memory == 'pinned', as: buffer}
          - buffer.fill: {buffer: $buffer, byte: 1}
          - numa.expect: {buffer: $buffer, nodes: $claimed}
"""
MEMORY_NODES = {"four": [0, 1, 2], "sparse": [0, 1, 4], "wide": list(range(68))}
# Emulation is slow, so on the other two only what they add: a gap in the ids, and ids above 63.
KEYWORDS = {
    "four": ["numa/"],
    "sparse": ["node=4", "source=4", "missing-node", "interleave,node=0,threads"],
    "wide": ["node=64", "=63,target=64", "=67,target=1]", "missing-node", "interleave,node=0,thr"],
}


@pytest.mark.parametrize("topology", KEYWORDS)
def test_the_main_job_passes_a_false_claim_fails_and_the_simulator_agrees(tmp_path, topology):
    arguments = [cli.PLANS / "numa.yaml", cli.write_plan(tmp_path, CLAIMS)]
    arguments += ["--set", "size=512KiB", "--set", "threads=[2]"]
    arguments += [word for text in ("claims/", *KEYWORDS[topology]) for word in ("-k", text)]
    command = [*cli.PLANRUNNER, "run", *arguments, "--backend", "hip", "--out", "real"]
    env = {"ROCM_PATH": build_standin()}
    done = run_in_guest(shlex.join(map(str, command)), tmp_path, topology, env, timeout=600)
    assert done.returncode == 1, done.stdout + done.stderr

    real = cli.Results(tmp_path / "real")
    machine, last = real.header["machine"], MEMORY_NODES[topology][-1]
    assert (real.header["simulated"], machine["backend"]) == (False, "hip")
    assert machine["memory_nodes"] == MEMORY_NODES[topology]
    assert [gpu["node"] for gpu in machine["gpus"]] == [0, 1]
    misplaced = f"16 of 16 pages on node {last}, wanted node 0; first at page 0"
    assert [outcome for outcome in outcomes(real) if outcome[1] != "passed"] == [
        ("claims/pages[memory=pageable,claimed=0]", "failed", misplaced),
        ("claims/pages[memory=pinned,claimed=0]", "failed", misplaced),
    ]
    assert all(any(text in case["id"] for case in real.cases) for text in KEYWORDS[topology])
    assert_valid_junit(real.out / "junit.xml")

    (tmp_path / "guest.json").write_text(json.dumps(machine))
    simulated = cli.run(*arguments, "--topology", "guest.json", cwd=tmp_path)
    assert outcomes(simulated) == outcomes(real)


def outcomes(results):
    return [(case["id"], case["status"], case["message"]) for case in results.cases]
