"""An AMD GPU's health, from the files that amdgpu puts in sysfs."""

from __future__ import annotations

import re
from pathlib import Path

from planrunner.gpu.health import amd_metrics
from planrunner.gpu.health.pcie import DEVICES, links_above
from planrunner.gpu.health.record import Health, Identity, known_sum
from planrunner.host.system_files import read_number, read_text

_SRAM_BLOCKS = ("gfx", "sdma", "mmhub")


def identify(pci: str | None, devices: Path = DEVICES) -> Identity:
    if pci is None:
        return Identity()
    names = ("serial_number", "unique_id", "vbios_version")
    return Identity(*(read_text(_card(pci, devices) / name) or None for name in names))


def read_health(pci: str, devices: Path = DEVICES) -> Health:
    card = _card(pci, devices)
    if not card.is_dir():
        return Health(pci, why_unknown=f"there is no {card}")
    pcie = links_above(card)  # First, since a link slows down as soon as the GPU is idle.
    memory_corrected, memory_uncorrected = _errors(card, "umc")
    sram_corrected, sram_uncorrected = _errors(card, *_SRAM_BLOCKS)
    pages = _bad_pages(card)
    links_up, links_down = amd_metrics.fabric_links(card) or (_links_to_peers(card), None)
    sensors = next(card.glob("hwmon/hwmon*"), card)
    temperature, max_temperature = _temperature(sensors, "junction", "edge")
    memory_temperature, max_memory_temperature = _temperature(sensors, "mem")
    return Health(
        pci,
        *identify(pci, devices),
        faults=_faults(card),
        ecc_corrected=_in_all(memory_corrected, sram_corrected),
        ecc_uncorrected=_in_all(memory_uncorrected, sram_uncorrected),
        sram_corrected=sram_corrected,
        sram_uncorrected=sram_uncorrected,
        retired_pages=None if pages is None else len(pages),
        repair_pending=None if pages is None else "P" in pages,
        repair_failed=None if pages is None else "F" in pages,
        pcie=pcie,
        pcie_replays=read_number(card / "pcie_replay_count"),
        fabric_links_up=links_up,
        fabric_links_down=links_down,
        fabric_errors=_errors(card, "xgmi_wafl")[1],
        throttling=amd_metrics.throttling(card),
        temperature=temperature,
        max_temperature=max_temperature,
        memory_temperature=memory_temperature,
        max_memory_temperature=max_memory_temperature,
        watts=_watts(sensors / "power1_input") or _watts(sensors / "power1_average"),
        max_watts=_watts(sensors / "power1_cap"),
        default_max_watts=_watts(sensors / "power1_cap_default"),
        used_bytes=read_number(card / "mem_info_vram_used"),
    )


def _card(pci: str, devices: Path) -> Path:
    """The card's sysfs folder. A partition's function number is known only to the runtime."""
    own = devices / pci
    return own if _is_amdgpus(own) else own.with_suffix(".0")


def _is_amdgpus(device: Path) -> bool:
    return (device / "driver").resolve().name == "amdgpu"


def _faults(card: Path) -> list[str] | None:
    if not _is_amdgpus(card):
        return ["amdgpu no longer drives this GPU"]
    # All ones, as every register reads once a device has stopped answering, or is powered down.
    if read_number(card / "current_link_width") not in (63, 255):
        return []
    is_asleep = read_text(card / "power" / "runtime_status") == "suspended"
    return None if is_asleep else ["the GPU does not answer on its PCIe link"]


def _in_all(memory: int | None, sram: int | None) -> int | None:
    """Add the memory's and SRAM's counts. None without the memory's, which is most of it."""
    return None if memory is None else memory + (sram or 0)


def _errors(card: Path, *blocks: str) -> tuple[int | None, int | None]:
    """Count corrected and uncorrected errors. Deferred errors count as uncorrected."""
    text = "\n".join(read_text(card / "ras" / f"{block}_err_count") or "" for block in blocks)

    def total(kinds: str) -> int | None:
        return known_sum(map(int, re.findall(rf"^(?:{kinds}): ([0-9]+)$", text, re.MULTILINE)))

    return total("ce"), total("ue|de")


def _bad_pages(card: Path) -> list[str] | None:
    """Each bad page's state: R for reserved, P for pending, F if it could not be reserved."""
    text = read_text(card / "ras" / "gpu_vram_bad_pages")
    return None if text is None else re.findall(r": ([RPF])$", text, re.MULTILINE)


def _links_to_peers(card: Path) -> int | None:
    counts = re.findall(r"\b[0-9a-f]{2}\b", read_text(card / "xgmi_num_links") or "")
    return known_sum(int(count, 16) for count in counts)


def _temperature(sensors: Path, *labels: str) -> tuple[float | None, float | None]:
    """The reading and critical value of the first of these sensors that the card has."""
    names = {
        read_text(file): file.name.removesuffix("label") for file in sensors.glob("temp*label")
    }
    for name in (names[label] for label in labels if label in names):
        if (reading := read_number(sensors / f"{name}input")) is not None:
            critical = read_number(sensors / f"{name}crit")
            return reading / 1000, critical / 1000 if critical else None
    return None, None


def _watts(file: Path) -> float | None:
    microwatts = read_number(file)
    return microwatts / 1e6 if microwatts else None
