"""What is read of one GPU. None means that it is not known."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


class Identity(NamedTuple):
    serial: str | None = None
    uuid: str | None = None
    firmware: str | None = None


@dataclass(frozen=True, slots=True)
class PcieLink:
    """One hop between a GPU and the CPU."""

    pci: str | None = None
    """The end nearer the GPU."""
    port: str | None = None
    """The end nearer the CPU."""
    width: int | None = None
    max_width: int | None = None
    """What both ends are capable of."""
    gt_per_s: float | None = None
    max_gt_per_s: float | None = None
    corrected_errors: int | None = None
    """Counted at either end."""
    uncorrected_errors: int | None = None


@dataclass(frozen=True, slots=True)
class Health:
    pci: str | None = None
    serial: str | None = None
    uuid: str | None = None
    firmware: str | None = None
    why_unknown: str = "its driver does not report it"
    """Why a figure is None, to end the reason for a skip."""
    faults: list[str] | None = None
    """What the driver itself says is wrong."""
    ecc_corrected: int | None = None
    ecc_uncorrected: int | None = None
    sram_corrected: int | None = None
    sram_uncorrected: int | None = None
    remapped_rows: int | None = None
    """Rows remapped because of uncorrectable errors."""
    retired_pages: int | None = None
    retired_pages_uncorrected: int | None = None
    repair_pending: bool | None = None
    repair_failed: bool | None = None
    pcie: list[PcieLink] = field(default_factory=list)
    """The links in order, from the GPU to the CPU."""
    pcie_replays: int | None = None
    fabric_links_up: int | None = None
    fabric_links_down: int | None = None
    fabric_errors: int | None = None
    throttling: list[str] | None = None
    temperature: float | None = None
    max_temperature: float | None = None
    memory_temperature: float | None = None
    max_memory_temperature: float | None = None
    watts: float | None = None
    max_watts: float | None = None
    default_max_watts: float | None = None
    used_bytes: int | None = None


THROTTLING = ("power_cap", "thermal", "hardware_slowdown", "hardware_thermal", "power_brake")
"""Every reason that `Health.throttling` can hold."""


def known_sum(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
