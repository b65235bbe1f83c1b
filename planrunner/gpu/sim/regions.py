"""The memory that the runtime knows, by address.

Device addresses are not real ones. As on hardware the host cannot follow them, and a stale one is
never mistaken for host memory.
"""

from __future__ import annotations

import ctypes
import mmap
import sys
from dataclasses import dataclass
from typing import Literal

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.memory import view
from planrunner.core.units import KiB, MiB, format_bytes
from planrunner.gpu.sim.sim_device import SimDevice
from planrunner.gpu.sim.status import ILLEGAL_ADDRESS, HipError
from planrunner.host.anonymous import AnonymousMemory
from planrunner.host.pages import AddressMap, round_up
from planrunner.host.protocol import Host

Kind = Literal["pageable", "pinned", "registered", "device", "pool"]

_FIRST_DEVICE_ADDRESS = 1 << 60
_GAP = 2 * MiB
_JUNK = b"\xdb" * (4 * KiB)


@dataclass(eq=False, slots=True)
class Region:
    kind: Kind
    address: int
    size: int
    sim_device: SimDevice
    """The GPU that holds device memory, or that was current when host memory was pinned."""
    flags: int = 0
    freed: bool = False
    _backing: AnonymousMemory | None = None

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def on_device(self) -> bool:
        return self.kind in ("device", "pool")

    def real_address(self) -> int:
        """Where the bytes are in this process. Device memory gets a place on first use."""
        if self.freed or (self.kind == "registered" and not is_mapped(self.address, self.size)):
            raise HipError(
                ILLEGAL_ADDRESS, f"the {self.kind} memory at {self.address:#x} was freed before use"
            )
        if not self.on_device:
            return self.address
        if self._backing is None:
            self._backing = _dirty_memory(self.size)
        return self._backing.address

    def release(self) -> None:
        self.freed = True
        self._backing = None


@dataclass(frozen=True, slots=True)
class Span:
    """Part of a region."""

    region: Region
    address: int
    size: int

    def for_reading(self) -> int:
        return self.region.real_address() + self.address - self.region.address

    def for_writing(self, host: Host) -> int:
        address = self.for_reading()
        if not self.region.on_device:
            host.note_write(address, self.size)
        return address


class AddressSpace:
    def __init__(self) -> None:
        self._regions = AddressMap[Region]()
        self._next_device_address = _FIRST_DEVICE_ADDRESS

    def reserve(self, size: int) -> int:
        """Device addresses that have never been used, with a gap after them."""
        address = self._next_device_address
        self._next_device_address += round_up(size, _GAP) + _GAP
        return address

    def add(self, region: Region) -> None:
        self._regions.add(region.address, region.end - region.address, region)

    def remove(self, region: Region) -> None:
        self._regions.remove(region.address)

    def find(self, address: int, size: int = 1) -> Region | None:
        return self._regions.find(address, size)


def _dirty_memory(size: int) -> AnonymousMemory:
    """Map memory with junk at both ends, to fail plans that assume zeros without committing it."""
    try:
        memory = AnonymousMemory.simulated(size, mmap.PAGESIZE)
    except CallFailed as failure:
        raise Unsupported(
            f"this machine cannot map {format_bytes(size)} to simulate GPU memory"
        ) from failure
    contents, junk = view(memory.address, size), _JUNK[:size]
    contents[: len(junk)] = contents[-len(junk) :] = junk
    return memory


if sys.platform == "win32":

    def is_mapped(address: int, size: int) -> bool:
        ends = (ctypes.c_void_p(address), ctypes.c_void_p(address + size - 1))
        return not any(ctypes.windll.kernel32.IsBadReadPtr(end, ctypes.c_size_t(1)) for end in ends)

else:
    _msync = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)(
        ("msync", ctypes.CDLL(None))
    )
    _MS_ASYNC = 1

    def is_mapped(address: int, size: int) -> bool:
        # This does nothing to anonymous memory, but fails where there is a hole.
        offset = address % mmap.PAGESIZE
        return bool(_msync(address - offset, size + offset, _MS_ASYNC) == 0)
