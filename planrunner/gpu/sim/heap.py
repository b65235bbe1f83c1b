"""The heap under a pool of ROCm 7: a range of addresses, backed by 32 MiB chunks on demand.

It follows a reading of rocclr's vmheap.cpp. ROCm gives each pool four heaps of growing size, and
starts the next when an eighth of the GPU is taken. Here one stands for them all.
"""

from collections.abc import Iterator

from planrunner.core.units import MiB, format_bytes
from planrunner.gpu.sim.regions import AddressSpace
from planrunner.gpu.sim.sim_device import SimDevice
from planrunner.gpu.sim.status import OUT_OF_MEMORY, HipError
from planrunner.host.pages import round_up

CHUNK = 32 * MiB
_ALIGNMENT = 256
# Room for the gaps between blocks, which take addresses but no memory.
_ADDRESSES_PER_BYTE = 2


class Heap:
    def __init__(self, sim_device: SimDevice, addresses: AddressSpace) -> None:
        self._sim_device = sim_device
        self._span = round_up(sim_device.device.total_bytes * _ADDRESSES_PER_BYTE, CHUNK)
        self._base = addresses.reserve(self._span)
        self._blocks: dict[int, int] = {}
        """Each block's size, by its offset."""
        self._chunks: set[int] = set()
        self._was_used = False
        self._threshold = 0
        self._threshold_within_block = 0

    @property
    def mapped_bytes(self) -> int:
        return len(self._chunks) * CHUNK

    def set_threshold(self, threshold: int) -> None:
        """Set the threshold.

        ROCm makes a heap on first use, and misses any threshold set earlier.
        """
        self._threshold = threshold
        if self._was_used:
            self._threshold_within_block = threshold

    def allocate(self, size: int) -> int:
        padded = round_up(size + _ALIGNMENT, _ALIGNMENT)
        fits = [(end - start, start) for start, end in self._gaps() if end - start >= padded]
        if not fits:
            raise HipError(OUT_OF_MEMORY, f"the pool has no room for {format_bytes(size)}")
        _, offset = min(fits)
        under_it = range(offset // CHUNK, round_up(offset + padded, CHUNK) // CHUNK)
        new_chunks = set(under_it) - self._chunks
        self._sim_device.take_memory(len(new_chunks) * CHUNK)
        self._chunks |= new_chunks
        self._blocks[offset] = padded
        self._was_used = True
        return self._base + offset

    def free(self, address: int) -> None:
        offset = address - self._base
        self._unmap(offset, offset + self._blocks.pop(offset), self._threshold_within_block)
        if (excess := self._spare_bytes() - self._threshold) > 0:
            self.trim_to(max(0, self._threshold - excess))

    def trim_to(self, spare_bytes: int) -> None:
        for start, end in self._gaps():
            self._unmap(start, end, spare_bytes)

    def _unmap(self, start: int, end: int, spare_bytes: int) -> None:
        """Give back chunks that lie wholly in a range, until no more than so many are spare."""
        excess = self._spare_bytes() // CHUNK - spare_bytes // CHUNK
        if excess > 0:
            inside = range(round_up(start, CHUNK) // CHUNK, end // CHUNK)
            released = sorted(chunk for chunk in self._chunks if chunk in inside)[-excess:]
            self._chunks.difference_update(released)
            self._sim_device.return_memory(len(released) * CHUNK)

    def _spare_bytes(self) -> int:
        return self.mapped_bytes - sum(self._blocks.values())

    def _gaps(self) -> Iterator[tuple[int, int]]:
        start = 0
        for offset, size in sorted(self._blocks.items()):
            yield start, offset
            start = offset + size
        yield start, self._span
