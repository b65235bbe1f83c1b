"""Calls about pinned and registered memory, and the rule for where pinned pages go."""

from collections.abc import Sequence

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.units import format_bytes
from planrunner.gpu.sim.attributes import nodes_with_cpus
from planrunner.gpu.sim.device_memory import DeviceMemoryCalls
from planrunner.gpu.sim.regions import Region, is_mapped
from planrunner.gpu.sim.state import hip_call
from planrunner.gpu.sim.status import (
    INVALID_VALUE,
    OUT_OF_MEMORY,
    HipError,
    check_at_most_one,
    check_known,
)
from planrunner.hip.bits import HostMallocFlag, HostRegisterFlag
from planrunner.host.features import AFFINITY
from planrunner.host.protocol import Mode, Policy


class HostMemoryCalls(DeviceMemoryCalls):
    @hip_call
    def host_malloc(self, size: int, flags: int) -> int:
        sim_device = self._current_sim_device()
        check_at_most_one(flags, HostMallocFlag.COHERENT | HostMallocFlag.NON_COHERENT)
        if size == 0:
            return 0
        self._check_host_can_hold(size)
        try:
            address = self._pin_new_pages(size, self._pinned_node(flags))
        except CallFailed as failure:
            raise HipError(OUT_OF_MEMORY, str(failure)) from failure
        self._addresses.add(Region("pinned", address, size, sim_device, flags))
        return address

    @hip_call
    def host_free(self, address: int) -> None:
        if address:
            region = self._retire(address, ["pinned"])
            self._host.release(address, region.size)
            self._drop_outgrown_caches(region.sim_device)

    @hip_call
    def host_register(self, address: int, size: int, flags: int) -> None:
        sim_device = self._current_sim_device()
        check_known(flags, HostRegisterFlag)
        known = self._addresses.find(address, size) if size > 0 else None
        if known and known.kind == "registered":
            raise HipError("hipErrorHostMemoryAlreadyRegistered")
        if known:
            raise HipError(INVALID_VALUE, f"{known.kind} memory cannot be registered")
        if size <= 0 or not is_mapped(address, size):
            raise HipError(INVALID_VALUE, f"there are no {size:,} bytes of memory at {address:#x}")
        self._host.populate(address, size)
        self._addresses.add(Region("registered", address, size, sim_device, flags))

    @hip_call
    def host_unregister(self, address: int) -> None:
        status = "hipErrorHostMemoryNotRegistered" if address else INVALID_VALUE
        self._retire(address, ["registered"], status)

    @hip_call
    def host_get_device_pointer(self, address: int) -> int:
        if not self._addresses.find(address):
            raise HipError(INVALID_VALUE, f"{address:#x} is not pinned, registered or on a GPU")
        return address

    @hip_call
    def host_get_flags(self, address: int) -> int:
        region = self._addresses.find(address)
        if not region or region.kind != "pinned":
            raise HipError(INVALID_VALUE, f"{address:#x} is not from hipHostMalloc")
        return region.flags

    def _pinned_node(self, flags: int) -> int:
        """The node for pinned memory. HIP picks one node and prefers it, and never interleaves."""
        policy = self._thread_policy() if flags & HostMallocFlag.NUMA_USER else Policy()
        # It does not mask off the mode's flags, and so takes a mode that has any for another.
        if policy.mode not in (Mode.BIND, Mode.PREFERRED) or policy.flags or not policy.nodes:
            return self._nearest_node()
        node, limit = policy.nodes[0], len(nodes_with_cpus(self._host.machine))
        if node >= limit:
            raise HipError(
                OUT_OF_MEMORY,
                f"numa_user cannot reach node {node}: ROCm looks only at ids below {limit}, "
                "the number of nodes with CPUs",
            )
        return node

    def _nearest_node(self) -> int:
        """The memory closest to the current GPU. With no known node, HIP takes the first."""
        machine, home = self._host.machine, self._current_sim_device().device.node
        return min(machine.memory_nodes if home is None else machine.nearest_memory(home))

    def _thread_policy(self) -> Policy:
        try:
            return self._host.get_policy()
        except Unsupported as reason:
            if self._host.machine.os != "linux":
                return Policy()
            raise HipError(OUT_OF_MEMORY, f"numa_user cannot read the policy: {reason}") from None

    def _check_host_can_hold(self, size: int) -> None:
        """Refuse to pin more than the host has, which would wake a real host's OOM killer."""
        machine = self._host.machine
        sizes = [node.total_bytes for node in machine.nodes if node.id in machine.memory_nodes]
        if None not in sizes and size > (total := sum(filter(None, sizes))):
            raise HipError(OUT_OF_MEMORY, f"the host has only {format_bytes(total)}")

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
        """Place pages by writing them from these CPUs, which works where policies are blocked."""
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
