"""Zeroed memory that costs nothing until it is written, on any system."""

from __future__ import annotations

import ctypes
import mmap
import sys
from contextlib import suppress

from planrunner.core.errors import CallFailed
from planrunner.core.units import MiB
from planrunner.host.identity import identify
from planrunner.host.pages import round_up

_WORTH_HUGE_PAGES = range(2 * MiB, 256 * MiB + 1)
"""A plan that writes here and there in a larger buffer would fill this machine."""


class AnonymousMemory:
    def __init__(self, size: int, alignment: int) -> None:
        if size <= 0:
            raise CallFailed("mmap", "EINVAL", "the size must be at least one byte")
        try:
            self._mapping = _map(size + alignment)
        except (OSError, OverflowError) as error:
            raise CallFailed("mmap", "ENOMEM", f"cannot map {size:,} bytes") from error
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._mapping))
        self.address = round_up(start, alignment)

    @classmethod
    def simulated(cls, size: int, alignment: int) -> AnonymousMemory:
        """Memory for a simulation. It uses huge pages, which spare most of the page faults."""
        if sys.platform != "linux" or size not in _WORTH_HUGE_PAGES:
            return cls(size, alignment)
        memory = cls(size, max(alignment, _WORTH_HUGE_PAGES.start))
        with suppress(OSError):
            memory._mapping.madvise(mmap.MADV_HUGEPAGE)
        return memory

    def close(self) -> None:
        self._mapping.close()


if sys.platform == "win32":
    _FSCTL_SET_SPARSE = 0x900C4

    def _map(size: int) -> mmap.mmap:
        try:
            return mmap.mmap(-1, size)
        except OSError:
            return _map_sparse_file(size)

    def _map_sparse_file(size: int) -> mmap.mmap:
        """Map a sparse file: Windows never overcommits, but it does not count a file's holes."""
        import msvcrt
        import tempfile

        with tempfile.TemporaryFile() as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            returned = ctypes.byref(ctypes.c_uint32())
            control = ctypes.WinDLL("kernel32").DeviceIoControl
            if not control(handle, _FSCTL_SET_SPARSE, None, 0, None, 0, returned, None):
                raise OSError("the temporary folder cannot hold a sparse file")
            return mmap.mmap(file.fileno(), size)

elif sys.platform == "linux":
    # Python names this flag from 3.13 on.
    _MAP_NORESERVE = 0x40 if identify().arch.startswith("ppc") else 0x4000

    def _map(size: int) -> mmap.mmap:
        mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
        with suppress(OSError):  # a kernel without huge pages
            mapping.madvise(mmap.MADV_NOHUGEPAGE)
        return mapping

else:

    def _map(size: int) -> mmap.mmap:
        return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
