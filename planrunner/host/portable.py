"""A host for systems whose NUMA calls are unknown to planrunner: one node and plain memory."""

from __future__ import annotations

import mmap
import os
from array import array
from collections.abc import Callable, Sequence

from planrunner.core.errors import Unsupported
from planrunner.core.machine import Machine, Node
from planrunner.host import features
from planrunner.host.anonymous import AnonymousMemory
from planrunner.host.environment import gpu_environment
from planrunner.host.identity import identify
from planrunner.host.pages import AddressMap, touch_pages
from planrunner.host.process import process_usage
from planrunner.host.protocol import Location, Mode, Policy, Usage


class PortableHost:
    def __init__(self) -> None:
        system = identify()
        cpus = tuple(range(os.cpu_count() or 1))
        self._reason = (
            f"planrunner has no NUMA support on {system.os} for {system.arch}; "
            "simulate a machine with --backend sim --topology NAME"
        )
        self._allocations: AddressMap[AnonymousMemory] = AddressMap()
        self.machine = Machine(
            hostname=system.hostname,
            os=system.os,
            arch=system.arch,
            kernel=system.kernel,
            page_size=mmap.PAGESIZE,
            nodes=(Node(0, cpus, None, None),),
            cpus=cpus,
            memory_nodes=(0,),
            blocked=dict.fromkeys(features.ALL, self._reason),
            env=gpu_environment(),
        )

    def set_policy(self, policy: Policy) -> None:
        raise Unsupported(self._reason)

    def get_policy(self) -> Policy:
        raise Unsupported(self._reason)

    def run_on(self, cpus: Sequence[int]) -> None:
        raise Unsupported(self._reason)

    def allowed_cpus(self) -> tuple[int, ...]:
        return self.machine.cpus

    def current(self) -> Location:
        raise Unsupported(self._reason)

    def capture_thread_state(self) -> Callable[[], None]:
        return lambda: None

    def allocate(self, size: int, policy: Policy | None = None, huge_pages: bool = False) -> int:
        if huge_pages or (policy and policy.mode is not Mode.DEFAULT):
            raise Unsupported(self._reason)
        memory = AnonymousMemory(size, mmap.PAGESIZE)
        self._allocations.add(memory.address, size, memory)
        return memory.address

    def range_policy(self, address: int) -> Policy | None:
        return None

    def release(self, address: int, size: int) -> None:
        self._allocations.remove(address).close()

    def populate(self, address: int, size: int) -> None:
        touch_pages(address, size, mmap.PAGESIZE)

    def note_write(self, address: int, size: int) -> None:
        pass

    def page_nodes(self, address: int, size: int) -> array[int]:
        raise Unsupported(self._reason)

    def move(self, address: int, size: int, node: int) -> None:
        raise Unsupported(self._reason)

    def pci_node(self, pci: str) -> int | None:
        return None

    def usage(self) -> Usage:
        return process_usage()
