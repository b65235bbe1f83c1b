"""Does the same things to the real host and to a simulation of it, and prints both as JSON."""

import json
from collections import Counter
from functools import partial
from itertools import groupby

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.idlist import format_id_list
from planrunner.core.units import MiB
from planrunner.host.native import open_host
from planrunner.host.protocol import Mode, Policy
from planrunner.host.sim import SimHost
from tests.host.helpers import allocated, in_thread

SMALL_NODE_BYTES = 64 * MiB


def runs(nodes):
    return [(node, len(list(pages))) for node, pages in groupby(nodes)]


def place(cpu_node, policy, host):
    host.run_on(host.machine.usable_cpus(cpu_node))
    host.set_policy(policy)
    kept = host.get_policy()
    with allocated(host, 2 * max(len(kept.nodes), 1)) as pages:
        counts = sorted(Counter(pages.fill().nodes()).items())
    return {"mode": kept.mode.name.lower(), "nodes": kept.nodes, "pages": counts}


def move(source, target, host):
    with allocated(host, 5, Policy(Mode.BIND, (source,))) as pages:
        pages.write(0, 1, 3, 4)
        host.move(pages.address + pages.page + 7, 2 * pages.page, target)
        return [pages.nodes(), pages.fill().nodes()]


def move_huge(source, target, host):
    """Two huge pages and three small ones; a byte of the second and of the last is moved."""
    count = 4 * MiB // host.machine.page_size + 3
    with allocated(host, count, Policy(Mode.BIND, (source,)), huge_pages=True) as pages:
        pages.write(0, count - 4, count - 1)
        host.move(pages.address + 3 * MiB, 1, target)
        host.move(pages.address + pages.size - 1, 1, target)
        return runs(pages.nodes())


def interleave_huge(nodes, host):
    count = len(nodes) * 2 * MiB // host.machine.page_size
    with allocated(host, count, Policy(Mode.INTERLEAVE, nodes), huge_pages=True) as pages:
        host.populate(pages.address, pages.size)
        return sorted(runs(pages.nodes()))


def overfill(node, host):
    count = host.machine.node(node).total_bytes // host.machine.page_size
    with allocated(host, count, Policy(Mode.PREFERRED, (node,))) as pages:
        host.populate(pages.address, pages.size)
        nodes = pages.nodes()
        # Any page may be the one to spill, since the kernel can make room on the node meanwhile.
        return {"starts on": nodes[0], "spills": -1 not in nodes and set(nodes) != {node}}


def experiments(machine):
    ids = [node.id for node in machine.nodes]
    sample = sorted({*ids[:4], *ids[-5:], ids[-1] + 1})
    masks = [(), *((node,) for node in sample), tuple(ids), tuple(ids[1:]), (ids[0], ids[-2])]
    for cpu_node in machine.cpu_nodes:
        for mode in Mode:
            for mask in masks:
                name = f"on {cpu_node}, {mode.name.lower()} {format_id_list(set(mask))}"
                yield name.strip(), partial(place, cpu_node, Policy(mode, mask))
    first, last = machine.memory_nodes[0], machine.memory_nodes[-1]
    for target in sample:
        yield f"move {first} to {target}", partial(move, first, target)
    yield "move huge", partial(move_huge, first, machine.memory_nodes[:2][-1])
    yield "interleave huge", partial(interleave_huge, machine.memory_nodes[:2])
    if machine.node(last).total_bytes < SMALL_NODE_BYTES:
        yield "overfill", partial(overfill, last)


def survey(host):
    results = {}
    for name, experiment in experiments(host.machine):
        try:
            results[name] = experiment(host)
        except CallFailed as failure:
            results[name] = failure.status
        except Unsupported as reason:
            results[name] = str(reason)
    return results


if __name__ == "__main__":
    real = open_host()
    simulated = SimHost(real.machine)
    report = {
        "machine": real.machine.to_json(),
        "pci": [real.pci_node(pci) for pci in ("0000:41:00.0", "00000000:81:00.0", "0000:00:1F.0")],
        "real": in_thread(real, survey, real),
        "simulated": in_thread(simulated, survey, simulated),
    }
    print(json.dumps(report))
