import json
from pathlib import Path

import pytest

from planrunner.core.errors import CommandError
from planrunner.host import topologies
from planrunner.host.topologies import named_topology, topology_names


def test_six_machines_are_built_in():
    expected = "cxl-2socket gh200 mi250x-nps4 mi300a-x4 nps4-memoryless sparse-8node"
    assert topology_names() == expected.split()


@pytest.mark.parametrize("name", topology_names())
def test_a_file_is_a_consistent_machine_with_its_credits(name):
    data = json.loads(Path(topologies.__file__).with_name(f"{name}.json").read_text())
    assert data.pop("about") and data.pop("sources")
    machine = named_topology(name)
    assert json.loads(json.dumps(machine.to_json())) == data
    assert sorted(cpu for node in machine.nodes for cpu in node.cpus) == list(machine.cpus)
    assert machine.memory_nodes == tuple(node.id for node in machine.nodes if node.total_bytes)
    for a in machine.nodes:
        assert machine.distance(a.id, a.id) == 10
        assert a.distances == tuple(machine.distance(b.id, a.id) for b in machine.nodes)
    assert machine.gpus and all(gpu.node in machine.cpu_nodes for gpu in machine.gpus)


def test_some_play_each_of_rocms_pool_allocators_and_say_which_release_that_is():
    machines = map(named_topology, topology_names())
    versions = {(each.rocm_version, each.runtime_version) for each in machines}
    assert versions == {((6, 3, 3), (6, 3, 42134)), ((7, 2, 0), (7, 2, 26015))}


def test_one_gpu_hangs_on_a_node_without_memory():
    machine = named_topology("nps4-memoryless")
    assert [gpu.node in machine.memory_nodes for gpu in machine.gpus] == [True, False]


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(CommandError, match="did you mean 'gh200'"):
        named_topology("gh20")
