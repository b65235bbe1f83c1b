"""An NVIDIA GPU's health, from NVML. Its numbering is not CUDA's, so GPUs are found by address."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from planrunner.gpu.health.pcie import DEVICES, links_above
from planrunner.gpu.health.record import Health, Identity, PcieLink, known_sum

_FAULTS = {
    8: "a power cable of the GPU is not attached",
    9: "the driver is not loaded",
    14: "the GPU's InfoROM is corrupted",
    15: "the GPU has fallen off the bus",
    16: "the GPU needs a reset",
    18: "NVML and the kernel's driver are of different versions",
}
"""The NVML statuses that mean a fault. Any other failure leaves a figure unknown."""
_RECOVERY_ACTIONS = {1: "a reset of the GPU", 2: "a reboot", 4: "a reset of the GPU"}
_THROTTLING = {
    0x04: "power_cap",
    0x20: "thermal",
    0x08: "hardware_slowdown",
    0x40: "hardware_thermal",
    0x80: "power_brake",
}
_GT_PER_S = {1: 2.5, 2: 5.0, 3: 8.0, 4: 16.0, 5: 32.0, 6: 64.0}
_CORRECTED, _UNCORRECTED = 0, 1
_SINCE_DRIVER_LOAD, _LIFETIME = 0, 1
_VALUE_MEMBERS = ("dVal", "uiVal", "ulVal", "ullVal", "sllVal", "siVal", "usVal")
"""The members of a field's union, indexed by its `valueType`."""


def identify(pci: str | None) -> Identity:
    device = _open(pci) if pci else None
    return _identity(device) if isinstance(device, _Device) else Identity()


def read_health(pci: str, devices: Path = DEVICES) -> Health:
    path = links_above(devices / pci)
    if isinstance(device := _open(pci), Health):
        return replace(device, pcie=path)
    nvml, get = device.nvml, device.get
    pcie = [_own_link(device, path[0] if path else PcieLink(pci)), *path[1:]]
    _, rows, pending, failed = get("RemappedRows") or (None, None, None, None)
    single_bit = device.field(nvml.NVML_FI_DEV_RETIRED_SBE)
    double_bit = device.field(nvml.NVML_FI_DEV_RETIRED_DBE)
    if pending is None:  # Before Ampere, GPUs retire pages instead.
        pending = device.field(nvml.NVML_FI_DEV_RETIRED_PENDING)
    link_count = device.field(nvml.NVML_FI_DEV_NVLINK_LINK_COUNT)
    links = [get("NvLinkState", link) for link in range(link_count or nvml.NVML_NVLINK_MAX_LINKS)]
    has_links = any(state is not None for state in links)
    reasons = get("CurrentClocksEventReasons")
    if reasons is None:
        reasons = get("CurrentClocksThrottleReasons")
    memory = get("MemoryInfo", nvml.nvmlMemory_v2)
    if action := device.field(nvml.NVML_FI_DEV_GET_GPU_RECOVERY_ACTION):
        wanted = _RECOVERY_ACTIONS.get(action, f"recovery action {action}")
        device.faults.append(f"the driver asks for {wanted}")
    sram = nvml.NVML_MEMORY_LOCATION_SRAM
    health = Health(
        pci,
        *_identity(device),
        ecc_corrected=get("TotalEccErrors", _CORRECTED, _SINCE_DRIVER_LOAD),
        ecc_uncorrected=get("TotalEccErrors", _UNCORRECTED, _SINCE_DRIVER_LOAD),
        sram_corrected=get("MemoryErrorCounter", _CORRECTED, _LIFETIME, sram),
        sram_uncorrected=get("MemoryErrorCounter", _UNCORRECTED, _LIFETIME, sram),
        remapped_rows=rows,
        retired_pages=known_sum([single_bit, double_bit]),
        retired_pages_uncorrected=double_bit,
        repair_pending=None if pending is None else bool(pending),
        repair_failed=None if failed is None else bool(failed),
        pcie=pcie,
        pcie_replays=get("PcieReplayCounter"),
        fabric_links_up=links.count(1) if has_links else None,
        fabric_links_down=links.count(0) if has_links else None,
        throttling=None if reasons is None else [r for b, r in _THROTTLING.items() if reasons & b],
        temperature=get("Temperature", nvml.NVML_TEMPERATURE_GPU),
        max_temperature=get("TemperatureThreshold", nvml.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN),
        memory_temperature=device.field(nvml.NVML_FI_DEV_MEMORY_TEMP) or None,
        max_memory_temperature=get("TemperatureThreshold", nvml.NVML_TEMPERATURE_THRESHOLD_MEM_MAX),
        watts=_watts(get("PowerUsage")),
        max_watts=_watts(get("EnforcedPowerLimit")),
        default_max_watts=_watts(get("PowerManagementDefaultLimit")),
        used_bytes=None if memory is None else memory.used,
    )
    is_known = device.faults or device.has_answered
    return replace(health, faults=list(dict.fromkeys(device.faults)) if is_known else None)


class _Device:
    def __init__(self, nvml: Any, pci: str) -> None:
        self.nvml = nvml
        self._handle = nvml.nvmlDeviceGetHandleByPciBusId(pci)
        self.faults: list[str] = []
        self.has_answered = False

    def get(self, name: str, *arguments: object) -> Any:
        """What `nvmlDeviceGetNAME` gives, or None."""
        try:
            answer = getattr(self.nvml, f"nvmlDeviceGet{name}")(self._handle, *arguments)
        except self.nvml.NVMLError as error:
            self._note(error.value)
            return None
        self.has_answered = True
        return answer

    def field(self, field_id: int) -> int | None:
        """Read one field, checking its own status, which the binding ignores."""
        if (values := self.get("FieldValues", [field_id])) is None:
            return None
        (value,) = values
        if value.nvmlReturn:
            self._note(value.nvmlReturn)
            return None
        return int(getattr(value.value, _VALUE_MEMBERS[value.valueType]))

    def _note(self, status: int) -> None:
        if status in _FAULTS:
            self.faults.append(_FAULTS[status])


def _open(pci: str) -> _Device | Health:
    """Open a GPU in NVML, or return a `Health` that says why that failed."""
    try:
        import pynvml
    except ImportError:
        pynvml = None
    if not hasattr(pynvml, "NVML_FI_DEV_GET_GPU_RECOVERY_ACTION"):  # The newest name that we use.
        remedy = "run: pip install --upgrade nvidia-ml-py"
        return Health(pci, why_unknown=f"NVML's binding is missing or too old; {remedy}")
    try:
        _start(pynvml)
        return _Device(pynvml, pci)
    except pynvml.NVMLError as error:
        faults = [_FAULTS[error.value]] if error.value in _FAULTS else None
        return Health(pci, why_unknown=f"NVML cannot reach the GPU ({error})", faults=faults)


@cache
def _start(nvml: Any) -> None:
    nvml.nvmlInit()


def _identity(device: _Device) -> Identity:
    return Identity(*(device.get(name) or None for name in ("Serial", "UUID", "VbiosVersion")))


def _own_link(device: _Device, link: PcieLink) -> PcieLink:
    """The GPU's own link as NVML reports it, since a virtual machine's sysfs may be false."""
    width = device.get("CurrPcieLinkWidth") or link.width
    # NVML's greatest width may be the card's alone. A limit that the link exceeds is made up.
    limits = (device.get("MaxPcieLinkWidth"), link.max_width)
    return replace(
        link,
        width=width,
        max_width=min((each for each in limits if each and each >= (width or 0)), default=None),
        gt_per_s=_GT_PER_S.get(device.get("CurrPcieLinkGeneration"), link.gt_per_s),
        max_gt_per_s=_GT_PER_S.get(device.get("MaxPcieLinkGeneration"), link.max_gt_per_s),
    )


def _watts(milliwatts: int | None) -> float | None:
    return None if milliwatts is None else milliwatts / 1000
