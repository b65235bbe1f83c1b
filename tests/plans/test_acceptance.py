"""acceptance.yaml accepts the machine that was stated, and no other."""

import json

import pytest

from tests.support import cli

PLAN = cli.PLANS / "acceptance.yaml"


def test_the_sample_machine_is_accepted_with_nothing_skipped(tmp_path):
    sample = ["--params", cli.PLANS / "params" / "mi250x.yaml", "--topology", "mi250x-nps4"]
    results = cli.run(PLAN, *sample, "--no-skips", cwd=tmp_path)
    assert results.exit_code == 0, results.done.stdout
    assert len([case for case in results.cases if "/link[" in case["id"]]) == 8 * 2


def test_a_machine_with_no_gpu_is_accepted_only_if_none_was_ordered(tmp_path):
    assert cli.run(PLAN, "--backend", "none", cwd=tmp_path).exit_code == 3
    assert cli.run(PLAN, "--backend", "none", "--set", "gpus=0", cwd=tmp_path).exit_code == 0


def test_a_link_is_judged_on_a_node_that_numa_user_cannot_reach(tmp_path):
    options = ["--topology", "sparse-8node", "--set", "least_gb_per_s=1000"]
    results = cli.run(PLAN, *options, "-k", "link[gpu=1,node=72,direction=to_host", cwd=tmp_path)
    (case,) = results.cases
    assert case["status"] == "failed"
    assert "wanted at least 1" in case["message"]


@pytest.mark.parametrize(
    ("release", "param", "least", "problem"),
    [
        ([6, 3, 3], "runtime", [6, 3, 3], None),
        ([6, 3, 3], "runtime", [6, 3, 4], "too old"),
        ([6, 3, 3], "runtime", [6, 3, 42134], None),
        ([6, 3, 3], "runtime", [6, 3, 42135], "is false"),
        ([6, 3, 3], "rocm", [6, 3, 3], None),
        ([6, 3, 3], "rocm", [6, 3, 4], "too old"),
        (None, "runtime", [6, 3], None),
        (None, "runtime", [6, 2, 4], None),
        (None, "runtime", [6, 3, 1], "does not say"),
        (None, "rocm", [6, 0], "does not say"),
    ],
    ids=str,
)
def test_a_least_version_gets_a_true_answer(tmp_path, release, param, least, problem):
    machine = {
        "nodes": [{"id": 0, "cpus": "0", "total_bytes": 1 << 33}],
        "gpus": [{"node": 0}],
        "runtime_version": [6, 3, 42134],
        "rocm_version": release,
    }
    (tmp_path / "machine.json").write_text(json.dumps(machine))
    options = ["--topology", "machine.json", "--set", f"least_{param}_version={least}"]
    (case,) = cli.run(PLAN, *options, "-k", "runtime-version", cwd=tmp_path).cases
    assert case["status"] == ("failed" if problem else "passed"), case["message"]
    assert (problem or "") in case["message"]


def memory_verdicts(folder, machine, *settings):
    (folder / "machine.json").write_text(json.dumps(machine))
    options = [word for setting in settings for word in ("--set", setting)]
    results = cli.run(PLAN, "--topology", "machine.json", *options, "-k", "memory-node-count",
                      "-k", "node-memory", cwd=folder)  # fmt: skip
    return results.exit_code, [case["status"] for case in results.cases]


def test_a_gpus_memory_is_not_judged_as_a_host_node(tmp_path):
    machine = {
        "nodes": [
            {"id": 0, "cpus": "0-71", "total_bytes": "118GiB"},
            {"id": 1, "total_bytes": "95GiB"},
        ],
        "gpus": [{"node": 0, "name": "GH200", "arch": "sm_90", "total_bytes": "95GiB"}],
    }
    stated = ("memory_nodes=1", "least_memory_per_node=110GiB")
    assert memory_verdicts(tmp_path, machine, *stated) == (0, ["passed", "passed"])


def test_dram_and_other_memory_each_have_their_own_least_size(tmp_path):
    machine = {
        "nodes": [
            {"id": 0, "cpus": "0-11", "total_bytes": "63GiB"},
            {"id": 1, "total_bytes": "16GiB"},
            {"id": 2, "total_bytes": "8GiB"},
        ],
        "gpus": [{"node": 0}],
    }
    stated = ("memory_nodes=3", "least_memory_per_node=60GiB", "least_memory_per_other_node=15GiB")
    assert memory_verdicts(tmp_path, machine, *stated) == (1, [*3 * ["passed"], "failed"])
