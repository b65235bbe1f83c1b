"""Which pages have memory behind them, from the page tables and without touching any."""

import time
from pathlib import Path

_ENTRY_BYTES = 8
# Flags in the highest byte of an entry.
_EXCLUSIVE, _FILE, _SWAPPED, _PRESENT = 0x01, 0x20, 0x40, 0x80
_MIGRATION_SECONDS = 0.01

# A page that was only read is present too, as the zero page that all share. That one is never
# exclusive, except that the huge zero page of newer kernels poses as an exclusive page of a file.
_IS_ANONYMOUS = bytes(
    flags & (_PRESENT | _EXCLUSIVE | _FILE) == _PRESENT | _EXCLUSIVE for flags in range(256)
)
_IS_BACKED = bytes(bool(flags & _PRESENT and flags & (_EXCLUSIVE | _FILE)) for flags in range(256))


def resident(pages: range, anonymous: bool) -> bytes:
    """A byte for each page: 1 if it is resident. `anonymous` says that no file is mapped there."""
    flags = _read_flags(pages)
    if any(value & _SWAPPED for value in set(flags)):
        # A page also looks swapped, briefly, while compaction copies it.
        time.sleep(_MIGRATION_SECONDS)
        flags = _read_flags(pages)
    return flags.translate(_IS_ANONYMOUS if anonymous else _IS_BACKED)


def _read_flags(pages: range) -> bytes:
    # Opened each time, since after a fork a kept descriptor would describe the parent.
    with Path("/proc/self/pagemap").open("rb", buffering=0) as file:
        file.seek(pages.start // pages.step * _ENTRY_BYTES)
        entries = file.read(len(pages) * _ENTRY_BYTES)
    return entries[_ENTRY_BYTES - 1 :: _ENTRY_BYTES]
