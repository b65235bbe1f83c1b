"""A simulated GPU's health: healthy, unless its topology file says otherwise."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from planrunner.core.machine import Device
from planrunner.gpu.health.record import Health, PcieLink

_LINK = PcieLink(None, None, 16, 16, 16.0, 16.0, corrected_errors=0, uncorrected_errors=0)
_SOUND = Health(
    why_unknown="the topology file gives it as null",
    faults=[],
    ecc_corrected=0,
    ecc_uncorrected=0,
    sram_corrected=0,
    sram_uncorrected=0,
    remapped_rows=0,
    retired_pages=0,
    retired_pages_uncorrected=0,
    repair_pending=False,
    repair_failed=False,
    pcie_replays=0,
    fabric_links_up=7,
    fabric_links_down=0,
    fabric_errors=0,
    throttling=[],
    temperature=40.0,
    max_temperature=100.0,
    memory_temperature=40.0,
    max_memory_temperature=94.0,
    watts=90.0,
    max_watts=500.0,
    default_max_watts=500.0,
    used_bytes=0,
)
_readings: Counter[int] = Counter()


def read_health(number: int, gpu: Device) -> Health:
    stated = dict(gpu.health)
    links = [replace(_LINK, **{"pci": gpu.pci} | link) for link in stated.pop("pcie", [{}])]
    for name, step in stated.pop("rising", {}).items():
        stated[name] = (stated.get(name) or 0) + step * _readings[number]
    _readings[number] += 1
    stated.update(pci=gpu.pci, serial=gpu.serial, uuid=gpu.uuid, firmware=gpu.firmware, pcie=links)
    return replace(_SOUND, **stated)
