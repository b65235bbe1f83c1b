"""Calls about pinned and registered memory, and the rule for where pinned pages go."""

from collections.abc import Sequence

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.hip_terms import HostMallocFlag, HostRegisterFlag
from planrunner.core.units import format_bytes
from planrunner.gpu.sim.base import Base, hip_call
from planrunner.gpu.sim.regions import Region, is_mapped
from planrunner.gpu.sim.status import INVALID_VALUE, OUT_OF_MEMORY, Refusal, check_flags
from planrunner.host.features import AFFINITY
from planrunner.host.protocol import Mode, Policy


class HostMemoryCalls(Base):
    @hip_call
    def host_malloc(self, size: int, flags: int) -> int:
        card = self._current_card()
        check_flags(flags, HostMallocFlag, HostMallocFlag.COHERENT | HostMallocFlag.NON_COHERENT)
        if size == 0:
            return 0
        self._check_host_can_hold(size)
        try:
            address = self._pin_new_pages(size, self._pinned_node(flags))
        except CallFailed as failure:
            raise Refusal(OUT_OF_MEMORY, str(failure)) from failure
        self._addresses.add(Region("pinned", address, size, card, flags))
        return address

    @hip_call
    def host_free(self, address: int) -> None:
        if address:
            self._host.release(address, self._retire(address, ["pinned"]).size)

    @hip_call
    def host_register(self, address: int, size: int, flags: int) -> None:
        card = self._current_card()
        check_flags(flags, HostRegisterFlag)
        if flags & HostRegisterFlag.IO_MEMORY:
            raise Refusal(INVALID_VALUE, "I/O memory cannot be registered")
        known = self._addresses.find(address, size) if size > 0 else None
        if known and not known.on_device:
            raise Refusal("hipErrorHostMemoryAlreadyRegistered")
        if size <= 0 or not is_mapped(address, size):
            raise Refusal(INVALID_VALUE, f"there are no {size:,} bytes of memory at {address:#x}")
        self._host.populate(address, size)
        self._addresses.add(Region("registered", address, size, card, flags))

    @hip_call
    def host_unregister(self, address: int) -> None:
        status = "hipErrorHostMemoryNotRegistered" if address else INVALID_VALUE
        self._retire(address, ["registered"], status)

    @hip_call
    def host_get_device_pointer(self, address: int) -> int:
        region = self._addresses.find(address)
        if not region or region.on_device:
            raise Refusal(INVALID_VALUE, f"{address:#x} is neither pinned nor registered")
        return address

    @hip_call
    def host_get_flags(self, address: int) -> int:
        region = self._addresses.find(address)
        if not region or region.kind != "pinned":
            raise Refusal(INVALID_VALUE, f"{address:#x} is not from hipHostMalloc")
        return region.flags

    def _pinned_node(self, flags: int) -> int:
        """HIP picks one node and prefers it. It never interleaves."""
        policy = self._thread_policy() if flags & HostMallocFlag.NUMA_USER else Policy()
        if policy.mode in (Mode.BIND, Mode.PREFERRED) and policy.nodes:
            return policy.nodes[0]
        return self._nearest_node()

    def _nearest_node(self) -> int:
        """The memory closest to the current GPU. With no known node, HIP takes the first."""
        machine, home = self._host.machine, self._current_card().device.node
        return min(machine.memory_nodes if home is None else machine.nearest_memory(home))

    def _thread_policy(self) -> Policy:
        try:
            return self._host.get_policy()
        except Unsupported:
            return Policy()

    def _check_host_can_hold(self, size: int) -> None:
        """Pinning more than there is would wake the OOM killer on a real host."""
        machine = self._host.machine
        sizes = [node.total_bytes for node in machine.nodes if node.id in machine.memory_nodes]
        if None not in sizes and size > (total := sum(filter(None, sizes))):
            raise Refusal(OUT_OF_MEMORY, f"the host has only {format_bytes(total)}")

    def _pin_new_pages(self, size: int, node: int) -> int:
        try:
            return self._resident(size, Policy(Mode.PREFERRED, (node,)))
        except Unsupported:
            machine = self._host.machine
            if len(machine.memory_nodes) == 1:
                return self._resident(size)
            if AFFINITY in machine.blocked or not machine.usable_cpus(node):
                raise
            return self._resident_by_first_touch(size, machine.usable_cpus(node))

    def _resident_by_first_touch(self, size: int, cpus: Sequence[int]) -> int:
        """Where policies are blocked, as in a container, pages still follow their first writer."""
        own_cpus = self._host.allowed_cpus()
        self._host.run_on(cpus)
        try:
            return self._resident(size)
        finally:
            self._host.run_on(own_cpus)

    def _resident(self, size: int, policy: Policy | None = None) -> int:
        address = self._host.allocate(size, policy)
        try:
            self._host.populate(address, size)
        except CallFailed:
            self._host.release(address, size)
            raise
        return address
