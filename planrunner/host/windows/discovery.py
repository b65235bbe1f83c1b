"""Describes the machine. A call that fails leaves its fact unknown, or its feature blocked."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.machine import Machine, Node
from planrunner.host import features
from planrunner.host.environment import gpu_environment
from planrunner.host.identity import identify
from planrunner.host.protocol import Mode
from planrunner.host.windows import memory, processors
from planrunner.host.windows.dlls import Dlls

Fact = TypeVar("Fact")

_NO_POLICIES = (
    "Windows has no thread memory policies; place memory with numa.run_on, or numa.alloc's nodes"
)
_LACKING = {
    features.THREAD_POLICY: _NO_POLICIES,
    features.READ_POLICY: _NO_POLICIES,
    features.PAGE_MOVE: "Windows cannot move pages between nodes",
    features.HUGE_PAGES: "Windows has no transparent huge pages",
    **{
        features.mode_feature(mode): "Windows has only bind and preferred, each on one node"
        for mode in Mode
        if mode not in (Mode.DEFAULT, Mode.BIND, Mode.PREFERRED)
    },
}


def describe_machine(dlls: Dlls) -> Machine:
    try:
        nodes = _nodes(dlls, processors.cpus_by_node(dlls))
        blocked = _probe(dlls, nodes) | _LACKING
    except (CallFailed, Unsupported) as error:
        nodes = (Node(0, tuple(range(os.cpu_count() or 1)), None, None),)
        blocked = dict.fromkeys(features.ALL, f"the nodes are unknown: {error}") | _LACKING
    every_cpu = tuple(sorted(cpu for node in nodes for cpu in node.cpus))
    limit = _if_known(lambda: processors.process_limit(dlls))
    system = identify()
    return Machine(
        hostname=system.hostname,
        os="windows",
        arch=system.arch,
        kernel=system.kernel,
        page_size=memory.PAGE_SIZE,
        nodes=nodes,
        cpus=limit or every_cpu,
        memory_nodes=_memory_nodes(nodes),
        cpu_group_size=processors.GROUP_SIZE,
        blocked=blocked,
        env=gpu_environment(),
    )


def _nodes(dlls: Dlls, cpus_by_node: dict[int, tuple[int, ...]]) -> tuple[Node, ...]:
    def free_bytes(node: int) -> int | None:
        return _if_known(lambda: memory.free_bytes(dlls, node))

    # A node with memory and no CPU may show only in the numbering, which can have gaps too.
    numbered = range((_if_known(lambda: memory.highest_node(dlls)) or 0) + 1)
    free = {node: free_bytes(node) for node in sorted({*cpus_by_node, *numbered})}
    ids = [node for node in free if node in cpus_by_node or free[node]]
    total = _if_known(lambda: memory.total_bytes(dlls)) if len(ids) == 1 else None
    return tuple(Node(node, cpus_by_node.get(node, ()), total, free[node]) for node in ids)


def _memory_nodes(nodes: tuple[Node, ...]) -> tuple[int, ...]:
    """The nodes with memory. Windows marks a node without any only by its 0 free bytes."""
    with_memory = [node for node in nodes if node.free_bytes != 0]
    return tuple(node.id for node in with_memory or nodes)


def _probe(dlls: Dlls, nodes: tuple[Node, ...]) -> dict[str, str]:
    def place_a_page() -> None:
        memory.release(dlls, memory.allocate(dlls, 1, _memory_nodes(nodes)[0]))

    def find_a_page() -> None:
        if nodes[-1].id > memory.HIGHEST_REPORTED_NODE:
            raise Unsupported(
                f"Windows tells a page's node only up to node {memory.HIGHEST_REPORTED_NODE}"
            )
        memory.page_nodes(dlls, range(0, memory.PAGE_SIZE, memory.PAGE_SIZE))

    def confine_a_thread() -> None:
        processors.set_thread_affinity(dlls, processors.thread_affinity(dlls))

    refusals = {
        features.RANGE_POLICY: _refusal(place_a_page),
        features.PAGE_QUERY: _refusal(find_a_page),
        features.CURRENT_CPU: _refusal(lambda: processors.current_cpu(dlls)),
        features.AFFINITY: _refusal_in_a_spare_thread(confine_a_thread),
    }
    return {feature: reason for feature, reason in refusals.items() if reason}


def _refusal(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except (CallFailed, Unsupported) as error:
        return str(error)
    return None


def _refusal_in_a_spare_thread(attempt: Callable[[], object]) -> str | None:
    """Try a call on a spare thread: one confined to a group can never span them all again."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_refusal, attempt).result()


def _if_known(ask: Callable[[], Fact]) -> Fact | None:
    try:
        return ask()
    except (CallFailed, Unsupported):
        return None
