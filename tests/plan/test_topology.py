import json

import pytest

from planrunner.core.errors import InvalidInput
from planrunner.plan.topology import load_topology
from tests.plan.helpers import MACHINE

SMALL = """\
os: Linux
runtime_version: 6.10
nodes:
  - {id: 0, cpus: 0-3, total_bytes: 64 gib}
  - {id: 08, cpus: 4-7, total_bytes: 0, distances: }
gpus:
  - node: 8
    pci: 0000:41:00.0
"""


def load(folder, text, encoding="utf-8"):
    path = folder / "rack.yaml"
    path.write_text(text, encoding=encoding)
    return load_topology(str(path))


def test_what_topology_prints_is_read_back_even_through_powershell(tmp_path):
    machine = load(tmp_path, json.dumps(MACHINE.to_json(), indent=1), "utf-16")
    assert (machine.nodes, machine.gpus) == (MACHINE.nodes, MACHINE.gpus)
    assert machine.memory_nodes == MACHINE.memory_nodes


def test_a_short_file_is_filled_in(tmp_path):
    machine = load(tmp_path, SMALL)
    assert (machine.hostname, machine.os, machine.runtime_version) == ("rack", "linux", (6, 10))
    assert (machine.memory_nodes, machine.cpu_nodes) == ((0,), (0, 8))
    assert machine.distance(0, 8) == 20
    assert machine.gpus[0].pci == "0000:41:00.0"


@pytest.mark.parametrize(
    ("right", "wrong", "line", "fragment"),
    [
        ("64 gib", "64G", 4, "64GB or 64GiB?"),
        ("0-3", "0-3,8-11", 4, 'in quotes: "0-3,8-11"'),
        ("4-7", "3-7", 5, "another node already has CPU 3"),
        ("distances: ", "distances: [10]", 5, "one number for each of the 2 nodes"),
        ("node: 8", "node: 1", 7, "there is no node 1, only nodes 0,8"),
        ("gpus:", "gpu:", 6, "did you mean 'gpus'?"),
        ("Linux", "linus", 1, "did you mean 'linux'?"),
        ("os: Linux", "// two sockets\n{\nos: Linux", 1, "a comment starts with #"),
    ],
)
def test_a_mistake_is_located(right, wrong, line, fragment, tmp_path):
    with pytest.raises(InvalidInput) as refusal:
        load(tmp_path, SMALL.replace(right, wrong))
    (problem,) = refusal.value.problems
    assert problem.position.line == line
    assert fragment in problem.message
