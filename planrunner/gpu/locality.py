"""Which NUMA node a GPU is attached to."""

from planrunner.host.protocol import Host


def gpu_node(host: Host, pci: str | None, runtime_says: int | None) -> int | None:
    """The host's answer, or else the runtime's, or None where neither knows.

    The host comes first because the runtime is what plans test: one that is wrong about the
    nearest node would agree with itself, and pass.
    """
    nodes = [node.id for node in host.machine.nodes]
    if len(nodes) == 1:
        # Firmware leaves the node unstated on such a machine, but there is no other to be on.
        return nodes[0]
    # A partition of a GPU has a function number of its own, which only the runtime knows.
    addresses = (pci, pci.rpartition(".")[0] + ".0") if pci else ()
    answers = (*map(host.pci_node, addresses), runtime_says)
    return next((node for node in answers if node in nodes), None)
