"""Linux's page allocator in outline: which node gives a page, and what happens when it is full."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from planrunner.core.errors import CallFailed
from planrunner.core.idlist import name_ids
from planrunner.core.machine import Machine, Node
from planrunner.host.pages import round_up
from planrunner.host.protocol import Mode, Policy
from planrunner.host.sim.extents import Extent

_MAX_NODES = 1024


def effective_policy(machine: Machine, call: str, policy: Policy) -> Policy:
    """What the kernel keeps of a policy that it is given."""
    if policy.mode in (Mode.DEFAULT, Mode.LOCAL):
        if not policy.nodes:
            return policy
    elif policy.mode is Mode.PREFERRED and not policy.nodes:
        return Policy(Mode.LOCAL)
    elif all(0 <= node < _MAX_NODES for node in policy.nodes):
        usable = tuple(sorted(set(policy.nodes).intersection(machine.memory_nodes)))
        if usable:
            return Policy(policy.mode, usable[:1] if policy.mode is Mode.PREFERRED else usable)
    raise CallFailed(call, "EINVAL", "Invalid argument")


class PageAllocator:
    """Counts each node's free pages. The caller does the locking."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._free = Counter(
            {node.id: _free_bytes(node) // machine.page_size for node in machine.nodes}
        )
        self._nearest_first: dict[int, list[int]] = {}

    def place(
        self, start: int, stop: int, policy: Policy, home: int, stride: int
    ) -> Iterator[Extent]:
        """Take pages for a writer on node `home`. Interleaving deals `stride` pages at a time."""
        choices = self._choices(policy, home)
        while start < stop:
            nodes = tuple(map(self._first_with_room, choices))
            end = min(stop, self._reach(start, nodes, stride))
            extent = Extent(start, end, nodes, stride)
            self._free.subtract(extent.pages_by_node())
            yield extent
            start = end

    def migrate(self, extent: Extent, node: int) -> Extent:
        if extent.stop - extent.start - extent.pages_by_node()[node] > self._free[node]:
            raise CallFailed("move_pages", "ENOMEM", f"node {node} is full")
        moved = Extent(extent.start, extent.stop, (node,))
        self.give_back(extent)
        self._free.subtract(moved.pages_by_node())
        return moved

    def give_back(self, extent: Extent) -> None:
        self._free.update(extent.pages_by_node())

    def _choices(self, policy: Policy, home: int) -> list[list[int]]:
        """For each turn of the policy, the nodes to try, in order."""
        if policy.mode in (Mode.INTERLEAVE, Mode.WEIGHTED_INTERLEAVE, Mode.PREFERRED):
            return [self._by_distance(node) for node in policy.nodes]  # Every weight is 1.
        nearest_first = self._by_distance(home)
        named = [node for node in nearest_first if node in policy.nodes]
        return [named if policy.mode is Mode.BIND else named + nearest_first]

    def _by_distance(self, origin: int) -> list[int]:
        def rank(node: int) -> tuple[bool, int, bool, int]:
            # Among equally distant nodes, Linux goes on to the higher ids first.
            return node != origin, self._machine.distance(origin, node) or 0, node < origin, node

        if origin not in self._nearest_first:
            self._nearest_first[origin] = sorted(self._machine.memory_nodes, key=rank)
        return self._nearest_first[origin]

    def _first_with_room(self, nodes: Sequence[int]) -> int:
        for node in nodes:
            if self._free[node] > 0:
                return node
        detail = f"no memory is left on {name_ids('node', nodes)}; Linux would kill a process"
        raise CallFailed("a page fault", "ENOMEM", detail)

    def _reach(self, start: int, nodes: tuple[int, ...], stride: int) -> int:
        """The page up to which these nodes can take turns without overfilling one."""
        rounds = min(self._free[node] // (turns * stride) for node, turns in Counter(nodes).items())
        if rounds:
            return start + rounds * stride * len(nodes)
        whose_turn = nodes[start // stride % len(nodes)]
        return min(round_up(start + 1, stride), start + self._free[whose_turn])


def _free_bytes(node: Node) -> int:
    known = (size for size in (node.free_bytes, node.total_bytes) if size is not None)
    return next(known, sys.maxsize)
