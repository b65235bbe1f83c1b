"""The `Host` protocol over a described machine. Memory is real; only its placement is simulated."""

from __future__ import annotations

import sys
import threading
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from planrunner.core.errors import CallFailed
from planrunner.core.machine import Machine
from planrunner.host import features
from planrunner.host.anonymous import AnonymousMemory
from planrunner.host.features import require, require_mode, require_one_group
from planrunner.host.pages import AddressMap, check_move_target, pages_touched, round_up
from planrunner.host.process import process_usage
from planrunner.host.protocol import UNKNOWN_NODE, Location, Mode, Policy, Usage
from planrunner.host.sim.allocator import PageAllocator, effective_policy
from planrunner.host.sim.extents import Extents

_PAGE_TABLE_ENTRY_BYTES = 8  # A huge page stands in for one page of these.


class _ThreadState(threading.local):
    def __init__(self, cpus: tuple[int, ...]) -> None:
        self.policy = Policy()
        self.cpus = cpus
        """The thread runs on the first."""


@dataclass(frozen=True, slots=True)
class _Allocation:
    memory: AnonymousMemory
    pages: range
    """Page numbers, which are addresses divided by the page size."""
    unit: int
    """How many pages are placed and moved as one."""
    policy: Policy
    extents: Extents = field(default_factory=Extents)

    @property
    def tail(self) -> int:
        """The first of the last pages, which are too few to make a unit."""
        return self.pages.stop - self.pages.stop % self.unit

    def widen(self, start: int, stop: int) -> tuple[int, int]:
        """Widen a range of pages to whole units, within the allocation."""
        return (
            start - start % self.unit if start < self.tail else start,
            round_up(stop, self.unit) if stop < self.tail else min(stop, self.pages.stop),
        )


class SimHost:
    """A simulated host. Memory that it did not allocate is on no node, however it is used."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._thread = _ThreadState(machine.cpus)
        self._node_of_cpu = {cpu: node.id for node in machine.nodes for cpu in node.cpus}
        self._allocations: AddressMap[_Allocation] = AddressMap()
        self._allocator = PageAllocator(machine)
        self._lock = threading.Lock()
        self._total_bytes = sum(
            sys.maxsize if node.total_bytes is None else node.total_bytes for node in machine.nodes
        )

    def set_policy(self, policy: Policy) -> None:
        require_mode(self.machine, features.THREAD_POLICY, policy.mode)
        self._thread.policy = effective_policy(self.machine, "set_mempolicy", policy)

    def get_policy(self) -> Policy:
        require(self.machine, features.READ_POLICY)
        return self._thread.policy

    def run_on(self, cpus: Sequence[int]) -> None:
        require(self.machine, features.AFFINITY)
        usable = set(cpus).intersection(self.machine.cpus)
        if not usable:
            raise CallFailed("sched_setaffinity", "EINVAL", "Invalid argument")
        require_one_group(self.machine, usable)
        self._thread.cpus = tuple(sorted(usable))

    def allowed_cpus(self) -> tuple[int, ...]:
        return self._thread.cpus

    def current(self) -> Location:
        require(self.machine, features.CURRENT_CPU)
        cpu = self._thread.cpus[0]
        return Location(cpu, self._node_of_cpu.get(cpu))

    def capture_thread_state(self) -> Callable[[], None]:
        policy, cpus = self._thread.policy, self._thread.cpus

        def inherit() -> None:
            self._thread.policy, self._thread.cpus = policy, cpus

        return inherit

    def allocate(self, size: int, policy: Policy | None = None, huge_pages: bool = False) -> int:
        policy = policy or Policy()
        if policy != Policy():
            require_mode(self.machine, features.RANGE_POLICY, policy.mode)
        if huge_pages:
            require(self.machine, features.HUGE_PAGES)
        if size > self._total_bytes:  # the limit of Linux's default overcommit
            raise CallFailed("mmap", "ENOMEM", "Cannot allocate memory")
        policy = effective_policy(self.machine, "mbind", policy)
        page_size = self.machine.page_size
        unit = page_size // _PAGE_TABLE_ENTRY_BYTES if huge_pages else 1
        size = round_up(size, page_size)
        if huge_pages:
            features.require_room_for_a_huge_page(size, unit * page_size)
        memory = AnonymousMemory.simulated(size, unit * page_size)
        pages = range(*self._page_numbers(memory.address, size))
        self._allocations.add(memory.address, size, _Allocation(memory, pages, unit, policy))
        return memory.address

    def range_policy(self, address: int) -> Policy | None:
        if features.READ_POLICY in self.machine.blocked:
            return None
        allocation = self._allocations.find(address)
        return allocation.policy if allocation else Policy()

    def release(self, address: int, size: int) -> None:
        allocation = self._allocations.remove(address)
        with self._lock:
            for extent in allocation.extents.within(allocation.pages.start, allocation.pages.stop):
                self._allocator.give_back(extent)
        allocation.memory.close()

    def populate(self, address: int, size: int) -> None:
        self.note_write(address, size)

    def note_write(self, address: int, size: int) -> None:
        allocation = self._allocations.find(address)
        if not allocation or size <= 0:
            return
        start, stop = allocation.widen(*self._page_numbers(address, size))
        with self._lock:
            if start < allocation.tail:
                self._fault_in(allocation, start, min(stop, allocation.tail), allocation.unit)
            if allocation.tail < stop:
                self._fault_in(allocation, max(start, allocation.tail), stop, 1)

    def page_nodes(self, address: int, size: int) -> array[int]:
        require(self.machine, features.PAGE_QUERY)
        start, stop = self._page_numbers(address, size)
        allocation = self._allocations.find(address)
        if not allocation or size <= 0:
            return array("i", [UNKNOWN_NODE]) * (stop - start)
        with self._lock:
            return allocation.extents.page_nodes(start, stop)

    def move(self, address: int, size: int, node: int) -> None:
        require(self.machine, features.PAGE_MOVE)
        check_move_target(self.machine, node)
        allocation = self._allocations.find(address)
        if not allocation or size <= 0:
            return
        start, stop = allocation.widen(*self._page_numbers(address, size))
        with self._lock:
            for extent in allocation.extents.within(start, stop):
                allocation.extents.put(self._allocator.migrate(extent, node))

    def pci_node(self, pci: str) -> int | None:
        return next((gpu.node for gpu in self.machine.gpus if gpu.pci == pci.lower()), None)

    def usage(self) -> Usage:
        return process_usage()

    def _fault_in(self, allocation: _Allocation, start: int, stop: int, stride: int) -> None:
        has_own = allocation.policy.mode is not Mode.DEFAULT
        policy = allocation.policy if has_own else self._thread.policy
        home = self._node_of_cpu.get(self._thread.cpus[0], self.machine.nodes[0].id)
        for gap in allocation.extents.gaps(start, stop):
            for extent in self._allocator.place(*gap, policy, home, stride):
                allocation.extents.put(extent)

    def _page_numbers(self, address: int, size: int) -> tuple[int, int]:
        pages = pages_touched(address, size, self.machine.page_size)
        return pages.start // pages.step, pages.stop // pages.step
