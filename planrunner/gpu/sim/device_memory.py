"""Calls that allocate device memory, directly or from a pool."""

from collections.abc import Sequence
from typing import NamedTuple

from planrunner.core.machine import Device
from planrunner.gpu.sim.handles import Handles
from planrunner.gpu.sim.pool import ChunkedPool, Free, Pool
from planrunner.gpu.sim.regions import Region
from planrunner.gpu.sim.sim_device import SimDevice, Stream
from planrunner.gpu.sim.state import SimState, hip_call
from planrunner.gpu.sim.status import INVALID_VALUE, HipError
from planrunner.host.protocol import Host


class PointerAttributes(NamedTuple):
    type: str
    device: int | None


class DeviceMemoryCalls(SimState):
    def __init__(self, host: Host, gpus: Sequence[Device]) -> None:
        super().__init__(host, gpus)
        self._pools = Handles[Pool]("pool", INVALID_VALUE, INVALID_VALUE)
        self._default_pools: dict[SimDevice, int] = {}
        # A destroyed pool lasts until its last block is back.
        self._dying_pools: list[Pool] = []

    @hip_call
    def malloc(self, size: int) -> int:
        sim_device = self._current_sim_device()
        if size == 0:
            return 0
        sim_device.take_memory(size)
        region = Region("device", self._addresses.reserve(size), size, sim_device)
        self._addresses.add(region)
        return region.address

    @hip_call
    def free(self, address: int) -> None:
        if address:
            self._free_now(address)

    @hip_call
    def pointer_get_attributes(self, address: int) -> PointerAttributes:
        if not address and not self._release.is_7_or_later:
            raise HipError(INVALID_VALUE, "the pointer is null")
        region = self._addresses.find(address)
        if not region:
            return PointerAttributes("unregistered", None)
        return PointerAttributes("device" if region.on_device else "host", region.sim_device.index)

    @hip_call
    def mem_pool_create(self, device: int, max_size: int) -> int:
        return self._new_pool(self._sim_device(device, INVALID_VALUE), max_size)

    @hip_call
    def mem_pool_destroy(self, pool: int) -> None:
        if pool in self._default_pools.values():
            raise HipError(INVALID_VALUE, "a default pool cannot be destroyed")
        self._dying_pools.append(self._pools.remove(pool))
        self._reap_pools()

    @hip_call
    def device_get_default_mem_pool(self, device: int) -> int:
        return self._default_pool(self._sim_device(device))

    @hip_call
    def mem_pool_set_attribute(self, pool: int, attribute: str, value: int) -> None:
        self._pools[pool].set_attribute(attribute, value)

    @hip_call
    def mem_pool_get_attribute(self, pool: int, attribute: str) -> int:
        return self._pools[pool].get_attribute(attribute)

    @hip_call
    def mem_pool_trim_to(self, pool: int, min_bytes_to_hold: int) -> None:
        self._pools[pool].trim_to(min_bytes_to_hold)

    @hip_call
    def malloc_async(self, size: int, stream: int) -> int:
        queue = self._stream(stream)
        return self._allocate(size, self._pools[self._default_pool(queue.sim_device)], queue)

    @hip_call
    def malloc_from_pool_async(self, size: int, pool: int, stream: int) -> int:
        return self._allocate(size, self._pools[pool], self._stream(stream))

    @hip_call
    def free_async(self, address: int, stream: int) -> None:
        queue = self._stream(stream)
        block = self._allocation(address, ["device", "pool"])
        if block.kind == "device":
            self._free_now(address)
            return
        # ROCm keeps one event for a block, and waits for it before it records the next.
        if earlier_free := self._pool_of(block).busy[block].pending_free:
            self._wait([earlier_free])
            block = self._allocation(address, ["pool"])

        def release(began: float) -> int:
            block.release()
            return 0

        work = self._submit(queue, release)
        self._addresses.remove(block)
        self._pool_of(block).free(block, Free(queue, work))

    def _new_pool(self, sim_device: SimDevice, max_size: int) -> int:
        if not sim_device.device.supports_pools:
            raise HipError("hipErrorNotSupported", f"GPU {sim_device.index} has no memory pools")
        kind = ChunkedPool if self._release.is_7_or_later else Pool
        return self._pools.add(kind(sim_device, max_size, self._addresses))

    def _default_pool(self, sim_device: SimDevice) -> int:
        if sim_device not in self._default_pools:
            self._default_pools[sim_device] = self._new_pool(sim_device, max_size=0)
        return self._default_pools[sim_device]

    def _allocate(self, size: int, pool: Pool, stream: Stream) -> int:
        """Allocate from a pool. A reused address gets new backing, so old data cannot pass."""
        if size == 0:
            return 0
        block = pool.allocate(size, stream)
        self._addresses.add(block)
        return block.address

    def _free_now(self, address: int) -> None:
        region = self._allocation(address, ["device", "pool"])
        if region.kind == "pool" and self._release.is_7_or_later:
            self._forget(region)  # ROCm 7 leaves the wait to the caller, as CUDA does.
        else:
            region = self._retire(address, [region.kind])
        if region.kind == "device":
            region.sim_device.return_memory(region.size)
            self._drop_outgrown_caches(region.sim_device)
        else:
            self._pool_of(region).free(region)
            self._reap_pools()

    def _pool_of(self, block: Region) -> Pool:
        pools = (*self._pools.live.values(), *self._dying_pools)
        return next(pool for pool in pools if block in pool.busy)

    def _pools_on(self, sim_device: SimDevice) -> list[Pool]:
        return [pool for pool in self._pools.live.values() if pool.sim_device is sim_device]

    def _drop_outgrown_caches(self, sim_device: SimDevice) -> None:
        """Drop oversized caches, as ROCm does in each of a GPU's pools before it frees memory."""
        for pool in self._pools_on(sim_device):
            pool.drop_outgrown_cache()

    def _release_spare_memory(self, sim_device: SimDevice) -> None:
        for pool in self._pools_on(sim_device):
            pool.apply_threshold()
        self._reap_pools()

    def _reap_pools(self) -> None:
        for pool in self._dying_pools:
            pool.trim_to(0)
        self._dying_pools = [p for p in self._dying_pools if p.attributes["reserved_mem_current"]]
