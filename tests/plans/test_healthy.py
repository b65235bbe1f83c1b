"""The shipped plans pass on a healthy machine of any shape, and skip only with a reason."""

import pytest

from planrunner.host.topologies import topology_names
from tests.support import cli
from tests.support.junit import assert_valid_junit

# Smaller buffers and fewer threads change no rule, and save minutes of page faults.
SMALL = [
    *("--set", "size=512KiB", "--set", "elements=4096", "--set", "sizes=[64KiB]"),
    *("--set", "threads_per_gpu=[1, 4]", "--set", "threads=[2]", "--set", "loads=5"),
]


def test_with_no_gpu_the_main_job_passes_its_host_cases_and_skips_the_rest(tmp_path):
    results = cli.run(cli.PLANS / "numa.yaml", "--backend", "none", cwd=tmp_path)
    assert results.exit_code == 0
    assert results["bind-to-missing-node"]["status"] == "passed"
    assert len(results.having("passed")) >= 12
    assert results["pinned-follows-policy"]["message"] == "needs a GPU, and none is available"
    assert "--backend sim" in results.done.stdout
    assert assert_valid_junit(results.out / "junit.xml")["tests"] == len(results.cases)


@pytest.mark.parametrize("topology", topology_names())
def test_no_plan_is_red_on_a_healthy_machine(tmp_path, topology):
    results = cli.run(cli.PLANS, "--backend", "sim", "--topology", topology, *SMALL, cwd=tmp_path)
    assert results.exit_code == 0, results.done.stdout
    assert "warning" not in results.done.stderr
    skipped = {case["id"].partition("[")[0] for case in results.having("skipped")}
    unstated = {test for test in skipped if test.startswith("acceptance/")}
    # There, a GPU hangs on a node that has no memory.
    assert skipped - unstated == (
        {"gpu-locality/thread-per-gpu"} if topology == "nps4-memoryless" else set()
    )


def test_the_pinned_matrix_is_whole(tmp_path):
    done = cli.planrunner(
        "list",
        cli.PLANS / "numa.yaml",
        "--topology",
        "mi250x-nps4",
        "--tag",
        "pinned",
        cwd=tmp_path,
    )
    ids = [line for line in done.stdout.splitlines() if "pinned-follows-policy" in line]
    assert len(set(ids)) == 4 * 4 * 8 * 3 * 2
    row = "policy=bind,node=0,gpu=1,flags=mapped+numa_user,threads=4"
    assert f"numa/pinned-follows-policy[{row}]" in ids


def test_the_sample_machine_is_accepted_with_nothing_skipped(tmp_path):
    sample = ["--params", cli.PLANS / "params" / "mi250x.yaml", "--topology", "mi250x-nps4"]
    results = cli.run(cli.PLANS / "acceptance.yaml", *sample, "--no-skips", cwd=tmp_path)
    assert results.exit_code == 0, results.done.stdout
    assert len([case for case in results.cases if case["metrics"]]) == 8 * 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (("node: 0}]", "node: null}]"), "the node of GPUs [0] is unknown"),
        (("free_bytes: 8GiB", "free_bytes: 1MiB"), "short of free memory"),
    ],
)
def test_locality_skips_what_it_cannot_judge(tmp_path, change, reason):
    machine = "nodes: [{id: 0, cpus: 0-3, total_bytes: 8GiB, free_bytes: 8GiB}]\ngpus: [{node: 0}]"
    (tmp_path / "machine.yaml").write_text(machine.replace(*change))
    results = cli.run(cli.PLANS / "gpu-locality.yaml", "--topology", "machine.yaml", cwd=tmp_path)
    assert results.exit_code == 5
    assert reason in results["thread-per-gpu"]["message"]
