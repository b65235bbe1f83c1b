"""Checks that a range got the transparent huge pages that it asked for.

The kernel promises none: with no huge page free, it gives small ones in silence.
"""

import re
from pathlib import Path

from planrunner.core.errors import Unsupported
from planrunner.core.units import KiB, format_bytes
from planrunner.host.linux.discovery import HUGE_PAGES
from planrunner.host.pages import pages_touched, round_up

_SMAPS = Path("/proc/self/smaps")
_MAPPING = re.compile(
    rb"^([0-9a-f]+)-([0-9a-f]+) .*\n(?:.*\n)*?Rss: +(\d+).*\n(?:.*\n)*?AnonHugePages: +(\d+)",
    re.MULTILINE,
)


class HugeRange:
    """An allocation that starts on a huge page. What is left over at its end stays small."""

    def __init__(self, address: int, size: int, page_size: int) -> None:
        self.page_size = page_size
        self._start, self._stop = address, address + size
        self._unverified = set(range(address, self._stop - page_size + 1, page_size))

    def unverified(self, address: int, size: int) -> set[int]:
        """The huge pages that hold any of these bytes, and have not been seen to be huge."""
        return self._unverified.intersection(pages_touched(address, size, self.page_size))

    def widen(self, address: int, size: int) -> tuple[int, int]:
        """Widen a range to whole huge pages."""
        start = address - address % self.page_size
        return start, min(round_up(address + size, self.page_size), self._stop) - start

    def verify(self, resident: set[int] | None = None) -> None:
        """Skip the case if it got small pages. Those in `resident` are not checked again."""
        if not self._unverified:
            return
        if small := _bytes_in_small_pages(self._start, self._stop, self.page_size):
            raise Unsupported(
                f"the kernel had no huge page to give, and put {format_bytes(small)} of this "
                "buffer in small pages; its memory may be fragmented, so write 1 to "
                f"/proc/sys/vm/compact_memory, or madvise to {HUGE_PAGES / 'defrag'}"
            )
        self._unverified -= resident or set()


def _bytes_in_small_pages(start: int, stop: int, huge: int) -> int:
    try:
        mappings = _MAPPING.findall(_SMAPS.read_bytes())
    except OSError:
        mappings = []
    if not mappings:
        raise Unsupported(f"huge pages cannot be verified, since {_SMAPS} does not tell of them")
    small = 0
    for first, last, resident, in_huge_pages in mappings:
        low, high = int(first, 16), int(last, 16)
        if low < stop and start < high:
            ends = min(high - low, -low % huge + high % huge)  # No huge page fits there.
            small += max(0, (int(resident) - int(in_huge_pages)) * KiB - ends)
    return small
