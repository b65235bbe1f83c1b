"""The Linux host on a real kernel with several nodes. Each test is one boot, so each does a lot."""

import json
import shlex

from planrunner.core.machine import Machine
from planrunner.host import features
from tests.support.guest import run_in_guest
from tests.support.needs import ROOT

CONFORMANCE = shlex.quote(str(ROOT / "tests/host/test_conformance.py"))
FOUR_NODES = f"""
python -m tests.host.survey >plain.json
python -m tests.host.hazards >hazards.json
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q -p no:cacheprovider {CONFORMANCE} -k native

without_move_pages="python -m tests.support.seccomp move_pages --"
$without_move_pages python -m tests.host.survey >fallback.json
$without_move_pages python -m tests.host.hazards >fallback-hazards.json
"""
SPARSE_NODES = """
python -m tests.host.survey >plain.json

describe='import json, planrunner.host.native as native
print(json.dumps(native.open_host().machine.to_json()))'
python -m tests.support.seccomp move_pages,get_mempolicy -- python -c "$describe" >docker.json
mount -t tmpfs none /sys/devices/system/node
python -c "$describe" >hidden.json
umount /sys/devices/system/node

cd /sys/fs/cgroup
echo +cpuset >cgroup.subtree_control
mkdir job; echo 0-1 >job/cpuset.cpus; echo 1,4 >job/cpuset.mems; echo $$ >job/cgroup.procs
cd "$OLDPWD"
python -m tests.host.survey >cpuset.json
"""


def boot(topology, script, folder):
    result = run_in_guest("set -e\n" + script, folder, topology)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout, {
        path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")
    }


def agreed(report):
    """The machine and what happened on it, once the simulator is seen to say the same."""
    assert report["simulated"] == report["real"]
    return Machine.from_json(report["machine"]), report["real"]


def test_four_nodes_with_and_without_move_pages(tmp_path):
    output, reports = boot("four", FOUR_NODES, tmp_path)
    assert " passed" in output and "skipped" not in output

    machine, real = agreed(reports["plain"])
    assert (machine.memory_nodes, machine.cpu_nodes) == ((0, 1, 2), (0, 1, 3))
    assert (machine.distance(3, 1), machine.distance(0, 2)) == (12, 30)
    assert machine.numa_balancing and not machine.blocked
    assert reports["plain"]["pci"] == [0, 1, None]
    assert real["on 3, default"]["pages"] == [[1, 2]]
    assert real["on 1, bind 0,2"]["pages"] == [[2, 4]]
    assert real["on 0, interleave 0-3"]["pages"] == [[0, 2], [1, 2], [2, 2]]
    assert real["on 0, preferred 1-3"] == {"mode": "preferred", "nodes": [1], "pages": [[1, 2]]}
    assert (real["on 0, bind 3"], real["move 0 to 3"]) == ("EINVAL", "ENODEV")
    assert real["move 0 to 2"] == [[0, 2, -1, 2, 0], [0, 2, 0, 2, 0]]
    assert real["move huge"] == [[0, 512], [1, 512], [-1, 2], [1, 1]]

    assert reports["fallback"]["real"] == real
    for hazards in (reports["hazards"], reports["fallback-hazards"]):
        assert "EIO: 1 of 4 pages did not move to node 1" in hazards["pinned"]
        assert 1 in hazards["balancing"].pop("decoy")
        assert hazards["balancing"] == {"written": [0], "idle": [0]}


def test_sparse_ids_a_container_and_a_cpuset(tmp_path):
    _, reports = boot("sparse", SPARSE_NODES, tmp_path)

    machine, real = agreed(reports["plain"])
    assert machine.memory_nodes == machine.cpu_nodes == (0, 1, 4)
    assert (machine.distance(4, 4), machine.distance(1, 4), machine.distance(1, 2)) == (
        10,
        20,
        None,
    )
    assert real["on 4, local"]["pages"] == [[4, 2]]

    assert "--cap-add SYS_NICE" in reports["docker"]["blocked"][features.PAGE_QUERY]
    assert reports["docker"]["memory_nodes"] == [0, 1, 4]
    assert "mount sysfs" in reports["hidden"]["blocked"][features.PAGE_QUERY]

    machine, real = agreed(reports["cpuset"])
    assert [node.id for node in machine.nodes] == [0, 1, 4]
    assert (machine.memory_nodes, machine.cpu_nodes) == ((1, 4), (0, 1))
    assert real["on 0, bind 0-1,4"]["nodes"] == [1, 4]
    assert (real["on 0, bind 0"], real["move 1 to 0"]) == ("EINVAL", "EACCES")


def test_ids_above_63_and_a_full_node(tmp_path):
    _, reports = boot("wide", "python -m tests.host.survey >plain.json", tmp_path)

    machine, real = agreed(reports["plain"])
    assert machine.memory_nodes == tuple(range(68))
    for node in (63, 64, 67):
        expected = {"mode": "preferred", "nodes": [node], "pages": [[node, 2]]}
        assert real[f"on 0, preferred {node}"] == expected
        assert real[f"move 0 to {node}"][0] == [0, node, -1, node, 0]
    assert real["on 1, interleave 0-67"]["pages"] == [[node, 2] for node in range(68)]
    assert real["overfill"] == {"starts on": 67, "spills": True}
