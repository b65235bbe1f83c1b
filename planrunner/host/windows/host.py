"""The `Host` protocol on Windows."""

from __future__ import annotations

import threading
from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.idlist import name_ids
from planrunner.core.memory import view
from planrunner.host import features
from planrunner.host.features import require, require_mode, require_one_group
from planrunner.host.pages import AddressMap, pages_touched, round_up, touch_pages
from planrunner.host.process import process_usage
from planrunner.host.protocol import UNKNOWN_NODE, Location, Mode, Policy, Usage
from planrunner.host.windows import devices, memory, processors
from planrunner.host.windows.discovery import describe_machine
from planrunner.host.windows.dlls import Dlls
from planrunner.host.windows.memory import PAGE_SIZE


class _Allocation(NamedTuple):
    address: int
    policy: Policy
    written: bytearray
    """A flag for each page."""

    def place_of(self, pages: range) -> slice:
        first = (pages.start - self.address) // PAGE_SIZE
        return slice(first, min(first + len(pages), len(self.written)))


class _ThreadState(threading.local):
    is_confined = False


class WindowsHost:
    def __init__(self, dlls: Dlls) -> None:
        self.machine = describe_machine(dlls)
        self._dlls = dlls
        self._thread = _ThreadState()
        self._node_of_cpu = {cpu: node.id for node in self.machine.nodes for cpu in node.cpus}
        self._allocations: AddressMap[_Allocation] = AddressMap()

    def set_policy(self, policy: Policy) -> None:
        raise Unsupported(self.machine.blocked[features.THREAD_POLICY])

    def get_policy(self) -> Policy:
        raise Unsupported(self.machine.blocked[features.READ_POLICY])

    def run_on(self, cpus: Sequence[int]) -> None:
        require(self.machine, features.AFFINITY)
        usable = sorted(set(cpus).intersection(self.machine.cpus))
        if not usable:
            raise CallFailed("SetThreadGroupAffinity", "EINVAL", "none of these CPUs can be used")
        require_one_group(self.machine, usable)
        processors.set_thread_affinity(self._dlls, usable)
        self._thread.is_confined = True

    def allowed_cpus(self) -> tuple[int, ...]:
        if self._thread.is_confined:
            return processors.thread_affinity(self._dlls)
        return self.machine.cpus

    def current(self) -> Location:
        require(self.machine, features.CURRENT_CPU)
        cpu = processors.current_cpu(self._dlls)
        return Location(cpu, self._node_of_cpu.get(cpu))

    def capture_thread_state(self) -> Callable[[], None]:
        """Pass on this thread's CPUs, since a new thread would take those of the process."""
        if not self._thread.is_confined:
            return lambda: None
        cpus = self.allowed_cpus()
        return lambda: self.run_on(cpus)

    def allocate(self, size: int, policy: Policy | None = None, huge_pages: bool = False) -> int:
        if huge_pages:
            require(self.machine, features.HUGE_PAGES)
        policy = self._narrow(policy or Policy())
        address = memory.allocate(self._dlls, size, policy.nodes[0] if policy.nodes else None)
        size = round_up(size, PAGE_SIZE)
        allocation = _Allocation(address, policy, bytearray(size // PAGE_SIZE))
        self._allocations.add(address, size, allocation)
        return address

    def _narrow(self, policy: Policy) -> Policy:
        """Reduce a policy to one preferred node, all that Windows has.

        It acts as bind until full.
        """
        if policy.mode is Mode.DEFAULT:
            return Policy()
        require_mode(self.machine, features.RANGE_POLICY, policy.mode)
        nodes = tuple(node for node in policy.nodes if node in self.machine.memory_nodes)
        if not nodes:
            reason = f"there is no memory on {name_ids('node', policy.nodes)}"
            raise CallFailed("VirtualAllocExNuma", "EINVAL", reason)
        if len(nodes) > 1:
            raise Unsupported(
                f"Windows places an allocation on one node, not on {name_ids('node', nodes)}"
            )
        return Policy(policy.mode, nodes)

    def range_policy(self, address: int) -> Policy | None:
        allocation = self._allocations.find(address)
        return allocation.policy if allocation else None

    def release(self, address: int, size: int) -> None:
        memory.release(self._dlls, self._allocations.remove(address).address)

    def populate(self, address: int, size: int) -> None:
        self.note_write(address, size)
        touch_pages(address, size, PAGE_SIZE)

    def note_write(self, address: int, size: int) -> None:
        if allocation := self._allocations.find(address):
            place = allocation.place_of(pages_touched(address, size, PAGE_SIZE))
            allocation.written[place] = b"\1" * (place.stop - place.start)

    def page_nodes(self, address: int, size: int) -> array[int]:
        require(self.machine, features.PAGE_QUERY)
        pages = pages_touched(address, size, PAGE_SIZE)
        nodes = memory.page_nodes(self._dlls, pages)
        if UNKNOWN_NODE in nodes and self._recall_trimmed(pages, nodes):
            return memory.page_nodes(self._dlls, pages)
        return nodes

    def _recall_trimmed(self, pages: range, nodes: array[int]) -> bool:
        """Read the pageable pages that we wrote, and Windows has since taken off the working set.

        A runtime's pinned memory is never touched: a page that is absent there is a fault.
        """
        allocation = self._allocations.find(pages.start)
        written = allocation.written[allocation.place_of(pages)] if allocation else b""
        trimmed = [
            page
            for page, node, was_written in zip(pages, nodes, written, strict=False)
            if was_written and node == UNKNOWN_NODE
        ]
        for page in trimmed:
            view(page, 1).tobytes()
        return bool(trimmed)

    def move(self, address: int, size: int, node: int) -> None:
        raise Unsupported(self.machine.blocked[features.PAGE_MOVE])

    def pci_node(self, pci: str) -> int | None:
        return devices.pci_node(self._dlls, pci)

    def usage(self) -> Usage:
        return process_usage()
