"""A memory pool's blocks and counters, as ROCm keeps them.

A freed block goes whole into the pool's cache, and is never split. `Pool` is ROCm 6's, where each
block is an allocation of its own. `ChunkedPool` is ROCm 7's, which takes its blocks from a heap.
"""

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter

from planrunner.core.units import format_bytes
from planrunner.gpu.sim.heap import Heap
from planrunner.gpu.sim.regions import AddressSpace, Region
from planrunner.gpu.sim.sim_device import SimDevice, Stream
from planrunner.gpu.sim.status import INVALID_VALUE, OUT_OF_MEMORY, HipError
from planrunner.gpu.sim.work import Work
from planrunner.hip.calls.pools import POOL_ATTRIBUTES, POOL_REUSE_ATTRIBUTES


@dataclass(frozen=True, slots=True)
class Free:
    """A free in stream order."""

    stream: Stream
    work: Work


@dataclass(eq=False, slots=True)
class Block:
    address: int
    size: int
    last_free: Free | None = None

    @property
    def pending_free(self) -> Work | None:
        return self.last_free.work if self.last_free and not self.last_free.work.done else None

    def is_close_fit(self, size: int) -> bool:
        return self.size * 8 <= size * 9


class Pool:
    def __init__(self, sim_device: SimDevice, max_size: int, addresses: AddressSpace) -> None:
        self.sim_device = sim_device
        self.busy: dict[Region, Block] = {}
        self.cache: list[Block] = []
        self.attributes = {name: int(name in POOL_REUSE_ATTRIBUTES) for name in POOL_ATTRIBUTES}
        self._max_size = max_size
        self._addresses = addresses
        self._cached_bytes = 0
        self._most_in_blocks = 0

    def get_attribute(self, attribute: str) -> int:
        if attribute not in self.attributes:
            raise HipError(INVALID_VALUE, f"pools have no attribute {attribute}")
        return self.attributes[attribute]

    def set_attribute(self, attribute: str, value: int) -> None:
        self.get_attribute(attribute)
        if attribute.endswith("_current"):
            raise HipError(INVALID_VALUE, f"{attribute} can only be read")
        if attribute.endswith("_high") and value:
            raise HipError(INVALID_VALUE, f"{attribute} can only be reset to 0")
        if attribute == "reserved_mem_high":
            self._most_in_blocks = 0
        # ROCm keeps each reuse attribute in one bit.
        self.attributes[attribute] = value & 1 if attribute in POOL_REUSE_ATTRIBUTES else value

    def allocate(self, size: int, stream: Stream) -> Region:
        block = self._from_cache(size, stream) or self._new_block(size)
        region = Region("pool", block.address, size, self.sim_device)
        self.busy[region] = block
        self.attributes["used_mem_current"] += block.size
        in_blocks = self.attributes["used_mem_current"] + self._cached_bytes
        self._most_in_blocks = max(self._most_in_blocks, in_blocks)
        for counter in ("used_mem", "reserved_mem"):
            high, current = f"{counter}_high", f"{counter}_current"
            self.attributes[high] = max(self.attributes[high], self.attributes[current])
        return region

    def free(self, region: Region, in_order: Free | None = None) -> None:
        self.drop_outgrown_cache()
        block = self.busy.pop(region)
        block.last_free = in_order
        self.cache.append(block)
        self._cached_bytes += block.size
        self.attributes["used_mem_current"] -= block.size

    def drop_outgrown_cache(self) -> None:
        """Empty the cache if it exceeds the memory in use, as ROCm does whatever the threshold."""
        if self._cached_bytes > self.attributes["used_mem_current"]:
            self.trim_to(0)

    def trim_to(self, min_bytes_to_hold: int) -> None:
        self._shrink_cache_to(min_bytes_to_hold)

    def apply_threshold(self) -> None:
        self._shrink_cache_to(self.attributes["release_threshold"])

    def _shrink_cache_to(self, size: int) -> bool:
        """Free whole blocks, smallest first. False if it got down to the size before the last."""
        for block in self._smallest_first():
            if self._cached_bytes <= size:
                return False
            if not block.pending_free:
                self._uncache(block)
                self._release(block)
        return True

    def _smallest_first(self) -> list[Block]:
        return sorted(self.cache, key=attrgetter("size"))

    def _uncache(self, block: Block) -> None:
        self.cache.remove(block)
        self._cached_bytes -= block.size

    def _from_cache(self, size: int, stream: Stream) -> Block | None:
        for block in self._smallest_first():
            if block.size >= size and self._may_reuse(block, size, stream):
                self._uncache(block)
                return block
        return None

    def _may_reuse(self, block: Block, size: int, stream: Stream) -> bool:
        if not block.last_free or block.last_free.stream is stream:
            return True
        if not block.pending_free:
            return bool(self.attributes["reuse_allow_opportunistic"]) and block.is_close_fit(size)
        follows_events = self.attributes["reuse_follow_event_dependencies"]
        return bool(follows_events and stream.last and block.pending_free in stream.last.backlog())

    def _new_block(self, size: int) -> Block:
        # ROCm measures from the high-water mark, so a trim makes no room.
        if self._max_size and self._most_in_blocks + size > self._max_size:
            raise HipError(
                OUT_OF_MEMORY,
                f"the pool may hold {format_bytes(self._max_size)}, "
                f"and has held {format_bytes(self._most_in_blocks)} already",
            )
        return Block(self._reserve(size), size)

    def _reserve(self, size: int) -> int:
        self.sim_device.take_memory(size)
        self.attributes["reserved_mem_current"] += size
        return self._addresses.reserve(size)

    def _release(self, block: Block) -> None:
        self.sim_device.return_memory(block.size)
        self.attributes["reserved_mem_current"] -= block.size


class ChunkedPool(Pool):
    def __init__(self, sim_device: SimDevice, max_size: int, addresses: AddressSpace) -> None:
        super().__init__(sim_device, max_size, addresses)
        self._heap = Heap(sim_device, addresses)

    def set_attribute(self, attribute: str, value: int) -> None:
        super().set_attribute(attribute, value)
        if attribute == "release_threshold":
            self._heap.set_threshold(value)

    def trim_to(self, min_bytes_to_hold: int) -> None:
        if self._shrink_cache_to(min_bytes_to_hold):
            self._heap.trim_to(min_bytes_to_hold)
            self._count_chunks()

    def apply_threshold(self) -> None:
        """Return every finished block to the heap, which applies the threshold itself."""
        self._shrink_cache_to(0)

    def _may_reuse(self, block: Block, size: int, stream: Stream) -> bool:
        return block.is_close_fit(size) and super()._may_reuse(block, size, stream)

    def _reserve(self, size: int) -> int:
        address = self._heap.allocate(size)
        self._count_chunks()
        return address

    def _release(self, block: Block) -> None:
        self._heap.free(block.address)
        self._count_chunks()

    def _count_chunks(self) -> None:
        self.attributes["reserved_mem_current"] = self._heap.mapped_bytes
