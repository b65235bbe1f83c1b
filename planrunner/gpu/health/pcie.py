"""The PCIe links between a GPU and the CPU, from sysfs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from planrunner.gpu.health.record import PcieLink, known_sum
from planrunner.host.system_files import read_number, read_text

DEVICES = Path("/sys/bus/pci/devices")
_ADDRESS = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
_WIDTHS = (1, 2, 4, 8, 12, 16, 32)
"""A virtual function gives 0, and a device that does not answer 63 or 255."""

Number = TypeVar("Number", int, float)


def links_above(device: Path) -> list[PcieLink]:
    """Every link up to the CPU. A card may have a switch, so its GPU's link is not the slot's."""
    folder = device.resolve()
    chain = [each for each in (folder, *folder.parents) if _ADDRESS.fullmatch(each.name)]
    # A link joins a device, or a switch's upstream port, to the port above it.
    return [_link(chain[i : i + 2]) for i in range(0, len(chain), 2)] if folder.is_dir() else []


def _link(ends: list[Path]) -> PcieLink:
    return PcieLink(
        pci=ends[0].name,
        port=ends[1].name if len(ends) == 2 else None,
        width=_least(_width(end / "current_link_width") for end in ends),
        max_width=_least(_width(end / "max_link_width") for end in ends),
        gt_per_s=_least(_speed(end / "current_link_speed") for end in ends),
        max_gt_per_s=_least(_speed(end / "max_link_speed") for end in ends),
        corrected_errors=known_sum(_errors(end / "aer_dev_correctable") for end in ends),
        uncorrected_errors=known_sum(
            _errors(end / name) for end in ends for name in ("aer_dev_nonfatal", "aer_dev_fatal")
        ),
    )


def _least(values: Iterable[Number | None]) -> Number | None:
    return min((value for value in values if value is not None), default=None)


def _width(file: Path) -> int | None:
    width = read_number(file)
    return width if width in _WIDTHS else None


def _speed(file: Path) -> float | None:
    match = re.match(r"([0-9]+(?:\.[0-9]+)?) GT/s", read_text(file) or "")
    return float(match[1]) if match else None


def _errors(file: Path) -> int | None:
    match = re.search(r"^TOTAL_ERR_\w+ ([0-9]+)$", read_text(file) or "", re.MULTILINE)
    return int(match[1]) if match else None
