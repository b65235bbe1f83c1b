"""The `Host` protocol on Linux."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from planrunner.core.errors import CallFailed
from planrunner.core.text import count
from planrunner.host import features
from planrunner.host.features import require, require_mode
from planrunner.host.linux import discovery, syscalls
from planrunner.host.linux.huge_pages import HugeRange
from planrunner.host.linux.probes import probe
from planrunner.host.linux.syscalls import PAGE_SIZE
from planrunner.host.pages import (
    AddressMap,
    check_move_target,
    pages_touched,
    round_up,
    touch_pages,
)
from planrunner.host.process import process_usage
from planrunner.host.protocol import UNKNOWN_NODE, Location, Mode, Policy, Usage

# A page that the kernel is busy with, or that balancing has hidden, stays behind at first.
_MOVE_ATTEMPTS = 3


class _Allocation(NamedTuple):
    size: int
    has_policy: bool
    huge: HugeRange | None


class LinuxHost:
    """The Linux host. Creating it resets the memory policy of this thread and its descendants.

    A policy inherited from `numactl` or a scheduler would make `default` mean something else.
    Inherited CPUs and cpusets are limits, and stay.
    """

    def __init__(self) -> None:
        machine = discovery.describe_machine()
        self._abilities = probe(machine)
        self.machine = replace(machine, blocked=self._abilities.blocked)
        self._usable_cpus = frozenset(machine.cpus)
        self._allocations: AddressMap[_Allocation] = AddressMap()
        self._must_shelter = (
            machine.numa_balancing and features.RANGE_POLICY not in self.machine.blocked
        )

    def set_policy(self, policy: Policy) -> None:
        require_mode(self.machine, features.THREAD_POLICY, policy.mode)
        syscalls.set_mempolicy(policy)

    def get_policy(self) -> Policy:
        require(self.machine, features.READ_POLICY)
        return syscalls.thread_policy()

    def run_on(self, cpus: Sequence[int]) -> None:
        require(self.machine, features.AFFINITY)
        # The kernel would let a thread leave the CPUs that `taskset` or a scheduler gave us.
        syscalls.set_affinity(self._usable_cpus.intersection(cpus))

    def allowed_cpus(self) -> tuple[int, ...]:
        if features.AFFINITY in self.machine.blocked:
            return self.machine.cpus
        return syscalls.get_affinity()

    def current(self) -> Location:
        require(self.machine, features.CURRENT_CPU)
        return syscalls.getcpu()

    def capture_thread_state(self) -> Callable[[], None]:
        return lambda: None  # A new thread has inherited both already.

    def allocate(self, size: int, policy: Policy | None = None, huge_pages: bool = False) -> int:
        if policy == Policy():
            policy = None
        if policy:
            require_mode(self.machine, features.RANGE_POLICY, policy.mode)
        if huge_pages:
            require(self.machine, features.HUGE_PAGES)
        alignment = (huge_pages and self._abilities.huge_page_size) or PAGE_SIZE
        size = round_up(size, PAGE_SIZE)
        if huge_pages:
            features.require_room_for_a_huge_page(size, alignment)
        address = _map_aligned(size, alignment)
        try:
            _choose_page_size(address, size, huge_pages)
            if policy:
                syscalls.mbind(address, size, policy)
        except CallFailed:
            syscalls.munmap(address, size)
            raise
        huge = HugeRange(address, size, alignment) if huge_pages else None
        self._allocations.add(address, size, _Allocation(size, bool(policy), huge))
        return address

    def range_policy(self, address: int) -> Policy | None:
        if features.READ_POLICY in self.machine.blocked:
            return None
        allocation = self._allocations.find(address)
        if allocation and not allocation.has_policy:
            return Policy()  # whatever `_exempt_from_balancing` has set since
        return syscalls.range_policy(address)

    def release(self, address: int, size: int) -> None:
        allocation = self._allocations.remove(address)
        try:
            if allocation.huge:
                allocation.huge.verify()  # A GPU or a plugin writes without telling us.
        finally:
            syscalls.munmap(address, allocation.size)

    def populate(self, address: int, size: int) -> None:
        _fault_in(address, size)
        self.note_write(address, size)

    def note_write(self, address: int, size: int) -> None:
        if (allocation := self._allocations.find(address)) is None:
            return
        if huge := allocation.huge:
            if fresh := huge.unverified(address, size):
                _fault_in(address, size)
                huge.verify(resident=fresh)
            address, size = huge.widen(address, size)  # A policy on part of one would split it.
        if self._must_shelter and not allocation.has_policy:
            _exempt_from_balancing(address, size)

    def page_nodes(self, address: int, size: int) -> array[int]:
        require(self.machine, features.PAGE_QUERY)
        allocation = self._allocations.find(address)
        if allocation and allocation.huge:
            allocation.huge.verify()
        is_ours = allocation is not None
        return self._abilities.locate(pages_touched(address, size, PAGE_SIZE), is_ours)

    def move(self, address: int, size: int, node: int) -> None:
        require(self.machine, features.PAGE_MOVE)
        check_move_target(self.machine, node)
        pages = pages_touched(address, size, PAGE_SIZE)
        for _ in range(_MOVE_ATTEMPTS):
            self._abilities.move(pages, node, self._abilities.locate)
            # Both ways of moving report success for pages that they leave where they are.
            found = self.page_nodes(address, size)
            strays = len(found) - found.count(node) - found.count(UNKNOWN_NODE)
            if not strays:
                return
        raise CallFailed(
            "move_pages",
            "EIO",
            f"{strays:,} of {count(len(pages), 'page')} did not move to node {node}; "
            "pinned pages cannot, nor those shared with another process",
        )

    def pci_node(self, pci: str) -> int | None:
        return discovery.pci_node(pci)

    def usage(self) -> Usage:
        return process_usage()


def _map_aligned(size: int, alignment: int) -> int:
    slack = alignment - PAGE_SIZE if size > 0 else 0
    start = syscalls.map_anonymous(size + slack)
    address = round_up(start, alignment)
    head = address - start
    if head:
        syscalls.munmap(start, head)
    if slack - head:
        syscalls.munmap(address + size, slack - head)
    return address


def _choose_page_size(address: int, size: int, huge_pages: bool) -> None:
    """Use huge pages only on request: they move as a whole, and could span two buffers."""
    if huge_pages:
        syscalls.madvise(address, size, syscalls.MADV_HUGEPAGE)
        return
    with suppress(CallFailed):  # a kernel without huge pages
        syscalls.madvise(address, size, syscalls.MADV_NOHUGEPAGE)


def _fault_in(address: int, size: int) -> None:
    pages = pages_touched(address, size, PAGE_SIZE)
    try:
        syscalls.madvise(pages.start, len(pages) * PAGE_SIZE, syscalls.MADV_POPULATE_WRITE)
    except CallFailed as refusal:
        if refusal.status in ("ENOMEM", "EFAULT"):
            raise
        touch_pages(address, size, PAGE_SIZE)  # kernels before 5.14


def _exempt_from_balancing(address: int, size: int) -> None:
    """Keep automatic balancing from moving pages between a write and its check.

    Balancing leaves alone any range with a policy of its own. The writer's policy must still
    decide where the pages go, so they are faulted in first, and the new policy places nothing.
    """
    _fault_in(address, size)
    pages = pages_touched(address, size, PAGE_SIZE)
    with suppress(CallFailed):  # Scattered writes can use up the limit on mappings.
        syscalls.mbind(pages.start, len(pages) * PAGE_SIZE, Policy(Mode.LOCAL))
