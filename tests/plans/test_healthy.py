"""The shipped plans pass on a healthy machine of any shape, and skip only with a reason."""

import pytest

from planrunner.host.topologies import topology_names
from tests.support import cli
from tests.support.junit import assert_valid_junit

# Smaller buffers and fewer threads change no rule, and save minutes of page faults.
SMALL = [
    *("--set", "size=512KiB", "--set", "elements=4096", "--set", "sizes=[64KiB]"),
    *("--set", "threads_per_gpu=[1, 4]", "--set", "threads=[2]", "--set", "loads=5"),
    *("--set", "curve=[4KiB]"),
]
NEED_2_GPUS = {"peer/without-access", "peer/with-access", "peer/all-to-all"}
NEED_3_GPUS = {"peer/one-and-all"}
OF_HOST_MEMORY = {"numa/pinned-follows-policy", "numa/registered-keeps-pages"}
SKIPPED = {
    "cxl-2socket": NEED_3_GPUS,
    "sparse-8node": NEED_3_GPUS,
    "nps4-memoryless": {"gpu-locality/thread-per-gpu", *NEED_3_GPUS},  # A GPU's node has no memory.
    "gh200": {*OF_HOST_MEMORY, "numa/pinned-policy-is-per-thread", *NEED_2_GPUS, *NEED_3_GPUS},
}
NUMA_USER = {"numa/pinned-follows-policy", "bandwidth/copy"}
OUT_OF_REACH = {
    "cxl-2socket": NUMA_USER,
    "gh200": {"bandwidth/copy"},
    "sparse-8node": {*NUMA_USER, "acceptance/pinned-follows-policy"},
}
TWO_NODES = """
nodes:
  - {id: 0, cpus: 0-3, total_bytes: 8GiB, free_bytes: 8GiB}
  - {id: 1, cpus: 4-7, total_bytes: 8GiB, free_bytes: %s}
gpus: [{node: 1}]
"""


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
    assert names_of(results, "skipped") == SKIPPED.get(topology, set())
    assert names_of(results, "xfailed") == OUT_OF_REACH.get(topology, set())


def names_of(results, status):
    """Leaves out the plans whose skips and marks depend on params, versions and backend."""
    tests = {case["id"].partition("[")[0] for case in results.having(status)}
    unstated = ("acceptance/", "health/", "stress/") if status == "skipped" else ()
    return {test for test in tests if not test.startswith(("known-defects/", *unstated))}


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


def test_interleaving_skips_if_any_node_is_full(tmp_path):
    (tmp_path / "machine.yaml").write_text(TWO_NODES % "1MiB")
    selection = [
        "--where",
        "policy == 'interleave' and node == 0",
        "--tag=host",
        "--tag=registered",
    ]
    results = cli.run(
        cli.PLANS / "numa.yaml", "--topology", "machine.yaml", *selection, cwd=tmp_path
    )
    assert [(case["status"], case["message"]) for case in results.cases] == 3 * [
        ("skipped", "node 1 is short of free memory; drop the page cache")
    ]


FIRST_TOUCH = """
from planrunner.gpu.sim.host_memory import HostMemoryCalls

HostMemoryCalls._pin_new_pages = lambda calls, size, node: calls._resident(size)
"""
SAYS_NVIDIA = """
from planrunner.expressions.machine_view import MachineView

MachineView.vendor = "nvidia"
"""


@pytest.mark.parametrize(
    ("runtime", "status", "message"),
    [
        (FIRST_TOUCH, "failed", "pinned memory: 1,024 of 1,024 pages on node 0, wanted node 1"),
        (FIRST_TOUCH + SAYS_NVIDIA, "passed", ""),
    ],
    ids=["amd", "nvidia"],
)
def test_a_runtime_that_leaves_placement_to_first_touch_fails_where_a_node_is_promised(
    tmp_path, runtime, status, message
):
    (tmp_path / "machine.yaml").write_text(TWO_NODES % "8GiB")
    (tmp_path / "runtime.py").write_text(runtime)
    options = ["--topology", "machine.yaml", "--plugin", "runtime.py"]
    case = cli.run(cli.PLANS / "gpu-locality.yaml", *options, cwd=tmp_path)["thread-per-gpu"]
    assert case["status"] == status
    assert message in case["message"]
