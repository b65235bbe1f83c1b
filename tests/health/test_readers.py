"""The readers, over a described sysfs and a described NVML."""

import errno
import os
import struct
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from planrunner.core.errors import Unsupported
from planrunner.gpu.health import amd, amd_metrics, nvidia
from planrunner.gpu.health.record import Health, PcieLink
from planrunner.host import system_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sysfs has colons in its names")

GPU = "0000:c1:00.0"
PATH = ["0000:b0:01.1", "0000:bf:00.0", "0000:c0:00.0", GPU]
"""A root port, the two ports of the card's own switch, and the GPU."""
LINK = {
    "current_link_width": "16",
    "max_link_width": "16",
    "current_link_speed": "16.0 GT/s PCIe",
    "max_link_speed": "16 GT/s",
}
CARD = {
    "serial_number": "692251001124",
    "unique_id": "a3f1c2d4e5b60718",
    "vbios_version": "113-D65201-046",
    "mem_info_vram_used": "11038720",
    "pcie_replay_count": "7",
    "ras/umc_err_count": "ue: 1\nce: 20\nde: 2",
    "ras/gfx_err_count": "ue: 4\nce: 300",
    "ras/xgmi_wafl_err_count": "ue: 5\nce: 6",
    "ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P",
    "xgmi_num_links": "00 04 02 01 ",
    "hwmon/hwmon3/temp1_label": "edge",
    "hwmon/hwmon3/temp1_input": "35000",
    "hwmon/hwmon3/temp2_label": "junction",
    "hwmon/hwmon3/temp2_input": "41500",
    "hwmon/hwmon3/temp2_crit": "100000",
    "hwmon/hwmon3/temp3_label": "mem",
    "hwmon/hwmon3/temp3_input": "50000",
    "hwmon/hwmon3/temp3_crit": "94000",
    "hwmon/hwmon3/power1_average": "92000000",
    "hwmon/hwmon3/power1_cap": "500000000",
    "hwmon/hwmon3/power1_cap_default": "560000000",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


@pytest.fixture
def devices(tmp_path):
    folder, devices = tmp_path / "pci0000:b0", tmp_path / "devices"
    devices.mkdir()
    for address in PATH:
        folder /= address
        write(folder, LINK)
        (devices / address).symlink_to(folder)
    (folder / "driver").symlink_to(tmp_path / "drivers" / "amdgpu")
    return devices


def test_an_amd_card_is_read_in_plain_units(devices):
    write(devices / GPU, CARD)
    assert amd.read_health(GPU, devices) == Health(
        GPU,
        "692251001124",
        "a3f1c2d4e5b60718",
        "113-D65201-046",
        faults=[],
        ecc_corrected=320,
        ecc_uncorrected=7,
        sram_corrected=300,
        sram_uncorrected=4,
        retired_pages=2,
        repair_pending=True,
        repair_failed=False,
        pcie=[PcieLink(GPU, PATH[2], 16, 16, 16, 16), PcieLink(PATH[1], PATH[0], 16, 16, 16, 16)],
        pcie_replays=7,
        fabric_links_up=7,
        fabric_errors=5,
        temperature=41.5,
        max_temperature=100,
        memory_temperature=50,
        max_memory_temperature=94,
        watts=92,
        max_watts=500,
        default_max_watts=560,
        used_bytes=11038720,
    )


def test_what_is_absent_or_unreadable_is_unknown_and_not_zero(devices):
    """An MI300A has no VRAM, and newer kernels give it no files for that. It is not at fault."""
    write(devices / GPU, {"serial_number": "", "pcie_replay_count": "N/A"})
    for address in PATH:
        write(devices / address, {"current_link_width": 0, "current_link_speed": "Unknown"})
    health = amd.read_health(GPU, devices)
    assert health == Health(GPU, faults=[], pcie=health.pcie)
    assert {(link.width, link.gt_per_s) for link in health.pcie} == {(None, None)}
    assert amd.read_health("0000:99:00.0", devices).faults is None


def test_a_narrow_slot_shows_behind_the_cards_own_switch(devices):
    write(devices / PATH[1], {"current_link_width": 8})
    errors = "Receiver Error 2\nBad TLP 9\nTOTAL_ERR_COR 10"
    write(devices / PATH[0], {"aer_dev_correctable": errors, "aer_dev_fatal": "TOTAL_ERR_FATAL 1"})
    own, slot = amd.read_health(GPU, devices).pcie
    assert own.width == 16
    assert slot == PcieLink(PATH[1], PATH[0], 8, 16, 16, 16, 10, 1)


def test_a_partition_is_read_from_its_card_even_if_another_function_has_its_number(devices):
    write(devices / GPU, CARD)
    write(devices / "0000:c1:00.1", {"class": "0x040300"})
    for partition in ("0000:c1:00.1", "0000:c1:00.5"):
        assert amd.identify(partition, devices).serial == "692251001124"


def test_a_card_that_has_stopped_answering_or_lost_its_driver_is_at_fault(devices):
    write(devices / GPU, {"current_link_width": 63})
    assert amd.read_health(GPU, devices).faults == ["the GPU does not answer on its PCIe link"]
    write(devices / GPU, {"power/runtime_status": "suspended"})
    assert amd.read_health(GPU, devices).faults is None
    (devices / GPU / "driver").unlink()
    assert amd.read_health(GPU, devices).faults == ["amdgpu no longer drives this GPU"]


def test_clean_sram_is_no_clean_ecc_if_the_memorys_count_cannot_be_read(devices):
    write(devices / GPU, {"ras/gfx_err_count": "ue: 0\nce: 0", "ras/umc_err_count": "Query failed"})
    health = amd.read_health(GPU, devices)
    assert (health.ecc_corrected, health.ecc_uncorrected, health.sram_corrected) == (None, None, 0)


def test_a_counter_that_resets_on_reading_is_never_opened(devices, monkeypatch):
    write(devices / GPU, CARD | {"xgmi_error": 1})
    opened, real = [], Path.open
    monkeypatch.setattr(Path, "open", lambda p, *a: opened.append(p.name) or real(p, *a))
    amd.read_health(GPU, devices)
    assert system_files.read_text(devices / GPU / "xgmi_error") is None
    assert "serial_number" in opened
    assert "xgmi_error" not in opened


def table(revision, layout, *values):
    """The fields of the kernel's struct in order, so that C's alignment gives the offsets."""
    return struct.pack(f"@HBB{layout}", 0, 1, revision, *values)


def table_3(status):
    return table(3, "10H2Q14HI4H2I4HQ4HQ", *[0] * 42, status)


def table_7(cycles, throttled=(0,) * 5, links=(0xFFFF,) * 8):
    return table(7, "6H3Q6II4H2I5Q2I16Q8H", *[0] * 9, cycles, *throttled, *[0] * 30, *links)


@pytest.mark.parametrize(
    ("readings", "reasons"),
    [
        ([table_3(0)], []),
        ([table_3(1 | 1 << 36 | 1 << 47)], ["power_cap", "thermal", "hardware_thermal"]),
        ([table_3((1 << 64) - 1)], None),
        ([table_7(1, (9,) * 5), table_7(21, (9,) * 5)], []),
        ([table_7(1), table_7(21, (3, 0, 0, 0, 2))], ["hardware_thermal", "thermal"]),
        ([table_7(1)], None),
        ([table(99, "400x")], None),
        ([table(3, "")], None),
    ],
    ids=range(8),
)
def test_amds_throttling(tmp_path, monkeypatch, readings, reasons):
    file = tmp_path / "gpu_metrics"
    file.write_bytes(readings[0])
    monkeypatch.setattr(time, "sleep", lambda _: file.write_bytes(readings[-1]))
    assert amd_metrics.throttling(tmp_path) == reasons


def test_a_disabled_xgmi_link_is_not_down(tmp_path):
    (tmp_path / "gpu_metrics").write_bytes(table_7(1, links=(1, 1, 1, 0, 1, 1, 1, 0xFFFF)))
    assert amd_metrics.fabric_links(tmp_path) == (6, 1)


class Library:
    """libnvidia-ml under the real binding. A function that has no answer is not supported."""

    def __init__(self, answers):
        self.answers = answers

    def __getattr__(self, name):
        return lambda *arguments: self._call(name.removeprefix("nvmlDeviceGet"), arguments[1:])

    def _call(self, name, arguments):
        answer = self.answers.get(name, self.answers.get("others", Status(3)))
        if isinstance(answer, Status):
            return answer
        if isinstance(answer, bytes):
            arguments[0].value = answer
            return 0
        inputs = tuple(getattr(a, "value", a) for a in arguments if not hasattr(a, "_obj"))
        outputs = [a._obj for a in arguments if hasattr(a, "_obj")]
        if name == "FieldValues":
            (field,) = outputs[0]
            field.nvmlReturn, field.valueType = 0 if field.fieldId in answer else 3, 1
            field.value.ullVal = 0xBAD << 32 | answer.get(field.fieldId, 99)
        elif name == "MemoryInfo_v2":
            outputs[0].used = answer
        else:
            values = answer[inputs] if isinstance(answer, dict) else answer
            for output, value in zip(outputs, values, strict=True):
                output.value = value
        return 0


class Status(int):
    pass


@pytest.fixture
def nvml(monkeypatch):
    import pynvml

    answers = {"nvmlInitWithFlags": Status(0), "HandleByPciBusId_v2": Status(0)}
    monkeypatch.setattr(pynvml, "nvmlLib", Library(answers))
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    nvidia._start.cache_clear()
    return answers


def test_an_nvidia_gpu_is_read_through_the_real_binding(nvml, devices):
    nvml.update(
        Serial=b"1654123",
        UUID=b"GPU-31a5",
        VbiosVersion=b"96.00.99",
        TotalEccErrors={(0, 0): [11], (1, 0): [12]},
        MemoryErrorCounter={(0, 1, 7): [13], (1, 1, 7): [14]},
        RemappedRows=[1, 2, 1, 0],
        FieldValues={82: 55, 91: 3, 230: 2},
        NvLinkState={(0,): [1], (1,): [0], (2,): [1]},
        CurrPcieLinkWidth=[8],
        CurrPcieLinkGeneration=[4],
        MaxPcieLinkGeneration=[5],
        PcieReplayCounter=[15],
        CurrentClocksThrottleReasons=[0x1 | 0x4 | 0x80],
        Temperature=[44],
        TemperatureThreshold={(1,): [89], (2,): [95]},
        PowerUsage=[71500],
        EnforcedPowerLimit=[600000],
        PowerManagementDefaultLimit=[700000],
        MemoryInfo_v2=4096,
    )
    assert nvidia.read_health(GPU, devices) == Health(
        GPU,
        "1654123",
        "GPU-31a5",
        "96.00.99",
        faults=["the driver asks for a reboot"],
        ecc_corrected=11,
        ecc_uncorrected=12,
        sram_corrected=13,
        sram_uncorrected=14,
        remapped_rows=2,
        repair_pending=True,
        repair_failed=False,
        pcie=[PcieLink(GPU, PATH[2], 8, 16, 16, 32), PcieLink(PATH[1], PATH[0], 16, 16, 16, 16)],
        pcie_replays=15,
        fabric_links_up=2,
        fabric_links_down=1,
        throttling=["power_cap", "power_brake"],
        temperature=44,
        max_temperature=89,
        memory_temperature=55,
        max_memory_temperature=95,
        watts=71.5,
        max_watts=600,
        default_max_watts=700,
        used_bytes=4096,
    )


@pytest.mark.parametrize(
    ("port", "most"),
    [(8, 8), (16, 16), (1, 16)],
    ids=["a narrow slot", "lost lanes", "a virtual machine's made-up port"],
)
def test_an_nvidia_link_can_be_only_as_wide_as_its_port(nvml, devices, port, most):
    nvml.update(CurrPcieLinkWidth=[8], MaxPcieLinkWidth=[16])
    write(devices / PATH[2], {"max_link_width": port})
    link = nvidia.read_health(GPU, devices).pcie[0]
    assert (link.width, link.max_width) == (8, most)


def test_an_older_nvidia_gpu_retires_pages(nvml, tmp_path):
    nvml.update(FieldValues={29: 3, 30: 2, 31: 1})
    health = nvidia.read_health(GPU, tmp_path)
    assert (health.retired_pages, health.retired_pages_uncorrected) == (5, 2)
    assert (health.repair_pending, health.remapped_rows) == (True, None)


@pytest.mark.parametrize(
    ("function", "status", "faults"),
    [
        ("others", 3, None),
        ("others", 4, None),
        ("others", 15, ["the GPU has fallen off the bus"]),
        ("HandleByPciBusId_v2", 16, ["the GPU needs a reset"]),
        ("HandleByPciBusId_v2", 4, None),
        ("nvmlInitWithFlags", 18, ["NVML and the kernel's driver are of different versions"]),
    ],
)
def test_nvmls_errors_are_findings_or_unknowns(nvml, tmp_path, function, status, faults):
    nvml[function] = Status(status)
    health = nvidia.read_health(GPU, tmp_path)
    assert health == Health(GPU, why_unknown=health.why_unknown, faults=faults, pcie=health.pcie)


@pytest.mark.parametrize("binding", [None, SimpleNamespace()], ids=["missing", "too old"])
def test_without_the_binding_the_reason_gives_the_remedy(monkeypatch, devices, binding):
    monkeypatch.setitem(sys.modules, "pynvml", binding)
    health = nvidia.read_health(GPU, devices)
    assert "pip install --upgrade nvidia-ml-py" in health.why_unknown
    assert [link.width for link in health.pcie] == [16, 16]
    assert nvidia.identify(GPU) == (None, None, None)


def log_device(monkeypatch, *reads):
    results = iter(reads)

    def read(*_):
        if isinstance(result := next(results), int):
            raise OSError(result, os.strerror(result))
        return result

    fake = SimpleNamespace(open=lambda *_: 0, read=read, close=id, O_RDONLY=0, O_NONBLOCK=0)
    monkeypatch.setattr(system_files, "os", fake)
    monkeypatch.setattr(system_files, "time", SimpleNamespace(monotonic=lambda: 10_000))


def test_the_log_gives_recent_messages_and_survives_being_overwritten(monkeypatch):
    old, new = b"4,1,2000000000,-;old\n", b"4,9,9000000000,-,caller=T1;new; too\n DEVICE=+pci\n"
    log_device(monkeypatch, old, errno.EPIPE, new, errno.EAGAIN)
    assert system_files.kernel_log(7200) == ["new; too"]


@pytest.mark.parametrize("read", [errno.EPERM, b""])
def test_a_log_that_is_refused_or_is_dev_null_is_not_a_clean_log(monkeypatch, read):
    log_device(monkeypatch, read)
    with pytest.raises(Unsupported, match="cannot be read"):
        system_files.kernel_log(7200)
