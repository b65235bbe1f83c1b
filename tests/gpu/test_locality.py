from types import SimpleNamespace

import pytest

from planrunner.core.machine import Node
from planrunner.gpu.locality import gpu_node

PCI = "0000:41:00.0"


@pytest.mark.parametrize(
    ("nodes", "pci", "sysfs_says", "runtime_says", "node"),
    [
        pytest.param([0, 1], PCI, 1, 0, 1, id="sysfs outranks the runtime under test"),
        pytest.param([0, 1], PCI, 0, 1, 0, id="node 0 is an answer"),
        pytest.param([0, 1], PCI, None, 1, 1, id="the runtime knows more"),
        pytest.param([0, 1], None, 0, 1, 1, id="no address"),
        pytest.param([0, 1], "0000:41:00.3", 1, None, 1, id="a partition is where its GPU is"),
        pytest.param([0, 1], PCI, None, None, None, id="nobody knows"),
        pytest.param([0, 1], PCI, None, -1, None, id="the runtime says it does not know"),
        pytest.param([0, 4], PCI, None, 1, None, id="the runtime names no real node"),
        pytest.param([3], PCI, None, None, 3, id="there is only one"),
    ],
)
def test_a_gpus_node_is_never_a_guess(nodes, pci, sysfs_says, runtime_says, node):
    machine = SimpleNamespace(nodes=[Node(id, (id,), 1, 1) for id in nodes])
    host = SimpleNamespace(machine=machine, pci_node={PCI: sysfs_says}.get)
    assert gpu_node(host, pci, runtime_says) == node
