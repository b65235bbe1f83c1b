"""A memory pool's books: blocks are placed first fit, over chunks reserved on demand."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from planrunner.core.hip_terms import POOL_ATTRIBUTES, POOL_REUSE_ATTRIBUTES
from planrunner.core.units import MiB, format_bytes
from planrunner.gpu.sim.card import Card, Stream
from planrunner.gpu.sim.regions import AddressSpace, Region
from planrunner.gpu.sim.status import INVALID_VALUE, OUT_OF_MEMORY, Refusal
from planrunner.gpu.sim.work import Work
from planrunner.host.pages import round_up

CHUNK = 32 * MiB
_ALIGNMENT = 512
# Room for the gaps between blocks, which take addresses but no memory.
_ADDRESSES_PER_BYTE = 4


@dataclass(frozen=True, slots=True)
class PendingFree:
    block: Region
    stream: Stream
    work: Work


class Pool:
    def __init__(self, card: Card, max_size: int, addresses: AddressSpace) -> None:
        self.card = card
        self.max_size = max_size
        self.blocks: set[Region] = set()
        self.pending: list[PendingFree] = []
        self.attributes = {name: int(name in POOL_REUSE_ATTRIBUTES) for name in POOL_ATTRIBUTES}
        self._chunks: set[int] = set()
        self._span = card.device.total_bytes * _ADDRESSES_PER_BYTE
        self._base = addresses.reserve(self._span)

    def get_attribute(self, attribute: str) -> int:
        if attribute not in self.attributes:
            raise Refusal(INVALID_VALUE, f"pools have no attribute {attribute}")
        return self.attributes[attribute]

    def set_attribute(self, attribute: str, value: int) -> None:
        self.get_attribute(attribute)
        if attribute.endswith("_current"):
            raise Refusal(INVALID_VALUE, f"{attribute} can only be read")
        if attribute.endswith("_high") and value:
            raise Refusal(INVALID_VALUE, f"{attribute} can only be reset to 0")
        self.attributes[attribute] = (
            int(value != 0) if attribute in POOL_REUSE_ATTRIBUTES else value
        )

    def allocate(self, size: int, stream: Stream) -> Region:
        if self.max_size and self.attributes["used_mem_current"] + size > self.max_size:
            raise Refusal(OUT_OF_MEMORY, f"the pool holds {format_bytes(self.max_size)} at most")
        block = Region("pool", self._first_fit(size, stream), size, self.card)
        if block.end > self._base + self._span:
            raise Refusal(OUT_OF_MEMORY, f"the pool has no room for {format_bytes(size)}")
        new_chunks = self._chunks_under([block]) - self._chunks
        self.card.take_memory(len(new_chunks) * CHUNK)
        self._chunks |= new_chunks
        self.blocks.add(block)
        self._count("reserved_mem", len(new_chunks) * CHUNK)
        self._count("used_mem", size)
        return block

    def free(self, block: Region, pending: PendingFree | None = None) -> None:
        self.blocks.remove(block)
        self._count("used_mem", -block.size)
        if pending:
            self.pending.append(pending)

    def trim_to(self, min_bytes_to_hold: int) -> None:
        self._shrink_to(round_up(min_bytes_to_hold, CHUNK) // CHUNK)

    def apply_threshold(self) -> None:
        self._shrink_to(self.attributes["release_threshold"] // CHUNK)

    def _shrink_to(self, chunk_count: int) -> None:
        excess = len(self._chunks) - chunk_count
        if excess <= 0:
            return
        busy = self._chunks_under([*self.blocks, *(free.block for free in self._still_pending())])
        released = sorted(self._chunks - busy)[-excess:]
        self._chunks.difference_update(released)
        self.card.return_memory(len(released) * CHUNK)
        self._count("reserved_mem", -len(released) * CHUNK)

    def _first_fit(self, size: int, stream: Stream) -> int:
        address = self._base
        taken = [*self.blocks, *self._unsafe_for(stream)]
        for block in sorted(taken, key=attrgetter("address")):
            if address + size <= block.address:
                break
            address = max(address, round_up(block.end, _ALIGNMENT))
        return address

    def _unsafe_for(self, stream: Stream) -> list[Region]:
        """Freed blocks that some other stream may still be using."""
        foreign = [free for free in self._still_pending() if free.stream is not stream]
        if foreign and stream.last and self.attributes["reuse_follow_event_dependencies"]:
            awaited = stream.last.backlog()
            foreign = [free for free in foreign if free.work not in awaited]
        return [free.block for free in foreign]

    def _still_pending(self) -> list[PendingFree]:
        self.pending = [free for free in self.pending if not free.work.done]
        return self.pending

    def _chunks_under(self, blocks: Iterable[Region]) -> set[int]:
        return {
            chunk
            for block in blocks
            for chunk in range(self._chunk_at(block.address), self._chunk_at(block.end - 1) + 1)
        }

    def _chunk_at(self, address: int) -> int:
        return (address - self._base) // CHUNK

    def _count(self, counter: str, change: int) -> None:
        current, high = f"{counter}_current", f"{counter}_high"
        self.attributes[current] += change
        if change > 0:
            self.attributes[high] = max(self.attributes[high], self.attributes[current])
