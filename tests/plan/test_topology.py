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


PASTED = """\
page_size: 4 kB
nodes:
  - {id: 0, cpus: 0 1 2 3 96 97 98 99, total_bytes: 64132 MB, distances: 10  21}
  - {id: 8, cpus: , total_bytes: 16384 MB, free_bytes: 8388608 kB, distances: "8:  21  10"}
gpus:
  - {node: -1, pci: c1:00.0}
"""


def test_values_are_read_as_numactl_prints_them(tmp_path):
    machine = load(tmp_path, PASTED)
    first, second = machine.nodes
    assert (first.cpus, second.cpus) == ((0, 1, 2, 3, 96, 97, 98, 99), ())
    assert (first.total_bytes, second.total_bytes) == (64132 << 20, 16 << 30)
    assert (second.free_bytes, machine.page_size) == (8 << 30, 4096)
    assert (first.distances, second.distances) == ((10, 21), (21, 10))
    assert (machine.gpus[0].node, machine.gpus[0].pci) == (None, "0000:c1:00.0")


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("0 1 2 3 96 97 98 99", '"0-3,96-99"'),
        ("0 1 2 3 96 97 98 99", "[0 - 3 96 97, 98-99]"),
        ("10  21}", "[10 21]}"),
        ("10  21}", '"10, 21"}'),
        ("16384 MB", "16384MB"),
        ("16384 MB", '"16384 MiB"'),
        ("16384 MB", "16.0 GiB"),
        ("-1", "N/A"),
        ("-1", "null"),
        ("c1:00.0", "0000:C1:00.0"),
        ("c1:00.0", "00000000:C1:00.0"),
        ("c1:00.0", '"c1:00.0 Display controller: Aldebaran"'),
    ],
)
def test_other_tools_spellings_give_the_same_machine(usual, other, tmp_path):
    assert load(tmp_path, PASTED.replace(usual, other)) == load(tmp_path, PASTED)


@pytest.mark.parametrize(("text", "size"), [("62.6 GiB", 67216238182), ("64GB", 64 * 10**9)])
def test_a_size_may_be_rounded_or_decimal(text, size, tmp_path):
    assert load(tmp_path, PASTED.replace("64132 MB", text)).nodes[0].total_bytes == size


@pytest.mark.parametrize(
    ("right", "wrong", "fragment"),
    [
        ("64132 MB", "64132", "as in 64132MiB"),
        ("0 1 2 3 96 97 98 99", '"00000001,00000003"', "a bit mask"),
        ("0 1 2 3 96 97 98 99", "00000011", "a bit mask"),
        ("10  21}", "0 10 21}", "one number for each of the 2 nodes"),
        ("10  21}", "10 far}", "expected a whole number"),
        ("-1", "-2", "expected a number from 0"),
        (
            PASTED,
            "available: 1 nodes (0)\nnode 0 cpus: 0 1\nnode 0 size: 9 MB\n",
            "topology --json",
        ),
        (PASTED, "Architecture:  x86_64\n  CPU op-mode(s):  32-bit, 64-bit\n", "topology --json"),
    ],
)
def test_a_pasted_value_is_never_misread(right, wrong, fragment, tmp_path):
    with pytest.raises(InvalidInput) as refusal:
        load(tmp_path, PASTED.replace(right, wrong))
    (problem,) = refusal.value.problems
    assert fragment in problem.message


def test_numactls_rows_are_refused_for_nodes_that_are_out_of_order(tmp_path):
    lines = PASTED.splitlines()
    lines[2:4] = lines[3], lines[2]
    with pytest.raises(InvalidInput, match="list the nodes by id"):
        load(tmp_path, "\n".join(lines))
