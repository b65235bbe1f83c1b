"""Which nodes hold DRAM, a GPU's memory, other memory or none."""

import json

import pytest

from planrunner.core.errors import InvalidInput
from planrunner.core.machine import Machine
from planrunner.host.linux import discovery
from planrunner.host.topologies import named_topology
from planrunner.plan.topology import load_topology
from tests.plan.helpers import problems, rows, with_test_keys

CPU, BARE, EMPTY = ("0", 96), ("", 96), ("", 0)
GH200 = {"name": "NVIDIA GH200 120GB", "arch": "sm_90", "node": 0, "total_bytes": "95GiB"}
V100 = {"name": "Tesla V100-SXM2", "arch": "sm_70", "node": 0, "total_bytes": "95GiB"}


def kinds(machine):
    return " ".join(node.kind for node in machine.nodes)


@pytest.mark.parametrize(
    ("nodes", "named", "expected"),
    [
        ({0: CPU, 1: BARE} | dict.fromkeys(range(2, 9), EMPTY), [1], "dram gpu" + 7 * " empty"),
        (
            {0: CPU, 1: EMPTY} | dict.fromkeys(range(2, 10), BARE),
            [1],
            "dram empty" + 7 * " gpu" + " other",
        ),
        ({0: CPU, 254: BARE, 255: BARE}, [255, 254], "dram gpu gpu"),
        ({0: CPU, 1: BARE, 2: BARE}, [1], "dram gpu other"),
        ({0: CPU, 1: BARE, 2: ("1", 0)}, [-1], "dram other empty"),
        ({0: CPU, 1: BARE}, [0], "dram other"),
    ],
    ids=["grace", "grace-mig", "power9", "cxl-after-gpu", "pcie-gpu", "never-with-cpus"],
)
def test_linux_has_gpu_memory_where_the_driver_says(tmp_path, monkeypatch, nodes, named, expected):
    files = {"node/online": ",".join(map(str, nodes))}
    for node, (cpus, gib) in nodes.items():
        files[f"node/node{node}/cpulist"] = cpus
        files[f"node/node{node}/meminfo"] = f"Node {node} MemTotal:  {gib << 20} kB\n"
    for gpu, node in enumerate(named):
        files[f"gpus/000{gpu}:01:00.0/numa_status"] = f"Node: {node}\nStatus: online\n"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(discovery, "NODES", tmp_path / "node")
    monkeypatch.setattr(discovery, "NVIDIA_GPUS", tmp_path / "gpus")
    assert kinds(discovery.describe_machine()) == expected


def described(folder, others, gpus=(), **facts):
    nodes = [{"cpus": "0-3", "total_bytes": "95GiB"}, *others]
    nodes = [{"id": n, "total_bytes": "94GiB"} | node for n, node in enumerate(nodes)]
    (folder / "machine.json").write_text(json.dumps({"nodes": nodes, "gpus": gpus, **facts}))
    return load_topology(str(folder / "machine.json"))


@pytest.mark.parametrize(
    ("others", "gpus", "arch", "expected"),
    [
        ([{}, {"total_bytes": 0}], [GH200], "aarch64", "dram gpu empty"),
        ([{}, {}], [V100, V100], "ppc64le", "dram gpu gpu"),
        ([{}], [V100], "x86_64", "dram other"),
        ([{}], [GH200 | {"name": "NVIDIA H100"}], "aarch64", "dram other"),
        ([{"total_bytes": "64GiB"}], [GH200], "aarch64", "dram other"),
        ([{}, {}], [GH200], "aarch64", "dram other other"),
        ([{}, {"kind": "gpu"}], [GH200], "aarch64", "dram other gpu"),
        ([{"kind": "gpu", "total_bytes": 0}], [GH200], "aarch64", "dram empty"),
        ([{"kind": "other"}], [GH200], "aarch64", "dram other"),
        ([{"kind": "dram"}, {"kind": "GPU"}], [], "x86_64", "dram dram gpu"),
    ],
)
def test_a_description_is_believed_and_only_what_is_safe_is_inferred(
    tmp_path, others, gpus, arch, expected
):
    machine = described(tmp_path, others, gpus, arch=arch)
    assert kinds(machine) == expected
    assert Machine.from_json(machine.to_json()) == machine


@pytest.mark.parametrize(
    ("node", "problem"),
    [
        ({"kind": "hbm"}, "unknown kind 'hbm'; choose from dram, empty, gpu, other"),
        ({"kind": "empty"}, "has total_bytes 0"),
        ({"kind": "gpu", "cpus": "4"}, "a node with CPUs is host memory"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(tmp_path, node, problem):
    with pytest.raises(InvalidInput, match=problem):
        described(tmp_path, [node])


def test_plans_see_kinds_and_the_usable_host_nodes(tmp_path):
    plan = with_test_keys("matrix: {n: $machine.host_memory_nodes, k: $machine.node(n).kind}")
    assert rows(plan, machine=named_topology("gh200")) == ["n=0,k=dram"]
    machine = described(tmp_path, [{}, {"kind": "gpu"}, {}], memory_nodes=[0, 1, 2])
    assert rows(plan, machine=machine) == ["n=0,k=dram", "n=1,k=other"]


def test_a_kind_that_no_node_can_have_gets_a_warning():
    (warning,) = problems(with_test_keys("skip: {if: machine.node(0).kind == 'hbm', reason: r}"))
    assert "a node's kind is never that" in warning
