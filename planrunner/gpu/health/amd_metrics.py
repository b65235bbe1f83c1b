"""amdgpu's `gpu_metrics`: a C struct whose layout changes with its version.

The offsets are those of `gpu_metrics_v1_N`, in Linux's kgd_pp_interface.h. A version that is not
listed gives None. The driver fills a field that it does not support with ones.
"""

from __future__ import annotations

import struct
import time
from pathlib import Path

from planrunner.host.system_files import read_bytes

_THROTTLE_STATUS = {(1, 3): 112}
_THROTTLE_BITS = {
    "power_cap": range(24),
    "thermal": range(32, 44),
    "hardware_thermal": range(44, 48),
}
_RESIDENCIES = {(1, 6): 32, (1, 7): 40, (1, 8): 40}
_RESIDENCY_REASONS = ("hardware_thermal", "power_cap", "thermal", "thermal", "thermal")
"""The order of the counts of throttled cycles, which follow the firmware's count of all cycles."""
_SECONDS_BETWEEN_READINGS = 0.02
_LINK_STATUS = {(1, 7): 264, (1, 8): 264}
_LINK_DOWN, _LINK_UP = 0, 1


def throttling(card: Path) -> list[str] | None:
    if (status := _fields(card, _THROTTLE_STATUS, "<Q")) and status[0] != (1 << 64) - 1:
        return [
            reason
            for reason, bits in _THROTTLE_BITS.items()
            if any(status[0] >> bit & 1 for bit in bits)
        ]
    if not (before := _fields(card, _RESIDENCIES, "<6I")):
        return None
    time.sleep(_SECONDS_BETWEEN_READINGS)
    after = _fields(card, _RESIDENCIES, "<6I")
    if not after or after[0] == before[0]:
        return None
    counts = zip(_RESIDENCY_REASONS, before[1:], after[1:], strict=True)
    return list(dict.fromkeys(reason for reason, old, new in counts if new != old))


def fabric_links(card: Path) -> tuple[int, int] | None:
    """The numbers of fabric links that are up and down. A disabled link is neither."""
    states = _fields(card, _LINK_STATUS, "<8H") or ()
    counts = states.count(_LINK_UP), states.count(_LINK_DOWN)
    return counts if any(counts) else None


def _fields(card: Path, offsets: dict[tuple[int, int], int], layout: str) -> tuple[int, ...] | None:
    table = read_bytes(card / "gpu_metrics") or b""
    offset = offsets.get((table[2], table[3])) if len(table) >= 4 else None
    if offset is None or len(table) < offset + struct.calcsize(layout):
        return None
    return struct.unpack_from(layout, table, offset)
