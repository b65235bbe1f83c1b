"""The main job on a real multi-node kernel, through the real hip-python over the stand-in."""

import json
import shlex

import pytest

from tests.support import cli
from tests.support.guest import run_in_guest
from tests.support.junit import assert_valid_junit
from tests.support.standin import build_standin

CLAIMS = """
    tests:
      - name: pages
        matrix:
          policy: [bind, preferred]
          asked: &some $machine.memory_nodes[:2] + machine.memory_nodes[-1:]
          claimed: *some
          memory: [pageable, pinned]
        steps:
          - numa.set_policy: {mode: $policy, nodes: $asked}
          - {numa.alloc: 64KiB, if: memory == 'pageable', as: buffer}
          - {hip.host_malloc: {size: 64KiB, flags: [numa_user]}, if: memory == 'pinned', as: buffer}
          - buffer.fill: {buffer: $buffer, byte: 1}
          - numa.expect: {buffer: $buffer, nodes: $claimed}
"""
# Every pair of 68 nodes would take QEMU minutes. These are the ids at the edges of a mask's words.
EDGES = "[0, 1, 63, 64, 67]"
SELECTIONS = {
    "four": [[]],
    "sparse": [[]],
    "wide": [
        ["--where", f"node in {EDGES}"],
        ["--where", f"source in {EDGES} and target in {EDGES}"],
    ],
}
MEMORY_NODES = {"four": [0, 1, 2], "sparse": [0, 1, 4], "wide": list(range(68))}


@pytest.mark.parametrize("topology", SELECTIONS)
def test_the_main_job_passes_false_claims_fail_and_the_simulator_agrees(tmp_path, topology):
    main_job = [cli.PLANS / "numa.yaml", "--set", "size=512KiB", "--set", "threads=[2]"]
    runs = {f"main{n}": [*main_job, *only] for n, only in enumerate(SELECTIONS[topology])}
    runs["claims"] = [cli.write_plan(tmp_path, CLAIMS)]
    commands = [
        shlex.join(map(str, [*cli.PLANRUNNER, "run", *words, "--backend", "hip", "--out", name]))
        for name, words in runs.items()
    ]
    done = run_in_guest("\n".join(commands), tmp_path, topology, {"ROCM_PATH": build_standin()})
    real = {name: cli.Results(tmp_path / name) for name in runs}

    claims = real.pop("claims")
    machine = claims.header["machine"]
    assert (claims.header["simulated"], machine["backend"]) == (False, "hip")
    assert machine["memory_nodes"] == MEMORY_NODES[topology]
    assert [gpu["node"] for gpu in machine["gpus"]] == [0, 1]
    assert claims.counts == {"passed": 12, "failed": 24}, done.stdout + done.stderr
    for case in claims.having("failed"):
        asked, claimed = case["params"]["asked"], case["params"]["claimed"]
        assert f"16 of 16 pages on node {asked}, wanted node {claimed};" in case["message"]
    for results in real.values():
        assert set(results.counts) == {"passed"}, done.stdout
        assert_valid_junit(results.out / "junit.xml")

    (tmp_path / "guest.json").write_text(json.dumps(machine))
    for name, results in (real | {"claims": claims}).items():
        simulated = cli.run(*runs[name], "--topology", "guest.json", cwd=tmp_path)
        assert outcomes(simulated) == outcomes(results)


def outcomes(results):
    return [(case["id"], case["status"], case["message"]) for case in results.cases]
