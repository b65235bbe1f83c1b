"""The GPUs to emulate, and the files in which AMD's driver would describe them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from planrunner.core.machine import Machine, Node
from planrunner.core.units import GiB

MAX_GPUS = 16
"""As in native/settings.h."""
_FIRST_GPU_ID, _FIRST_RENDER_MINOR, _FIRST_PCI_BUS = 1000, 128, 0xC1
_TOPOLOGY = "sys/devices/virtual/kfd/kfd/topology"

_SYSTEM_HEAP, _VISIBLE_VRAM_HEAP = 0, 1
_PCIE, _QPI, _XGMI = 2, 5, 11
_DOORBELLS, _SRAM_ECC, _SVM, _DEBUG_FIRMWARE = 2 << 12, 1 << 26, 1 << 27, 1 << 29
_DATA_CACHE_OF_A_COMPUTE_UNIT = 9
_COMPUTE_UNITS = 4
"""Few, because each queue's save area grows with them."""


class _Chip(NamedTuple):
    pci_device: int
    target_version: int


ARCHITECTURES = {"gfx90a": _Chip(0x740F, 90010), "gfx942": _Chip(0x74A1, 90402)}


class Hardware(NamedTuple):
    """What the `--emulated-*` flags ask for."""

    gpus: int = 2
    nodes: tuple[int, ...] = ()
    """Each GPU's node. With none given, the GPUs take the nodes that have CPUs in turn."""
    arch: str = "gfx90a"
    gpu_bytes: int = 4 * GiB


class _Link(NamedTuple):
    is_direct: bool
    to: int
    type: int
    weight: int
    """The runtime takes the CPU node with the lowest weight as a GPU's nearest."""


def driver_nodes(machine: Machine) -> list[Node]:
    """The nodes that Linux's driver lists: those with CPUs, which it renumbers from 0."""
    return [node for node in machine.nodes if node.cpus]


def driver_files(hardware: Hardware, machine: Machine) -> dict[str, str]:
    """Each file's path under the root, and its text. The CPUs' nodes come before the GPUs'."""
    hosts = driver_nodes(machine)
    ids = [node.id for node in hosts]
    homes = hardware.nodes or [ids[gpu % len(ids)] for gpu in range(hardware.gpus)]
    links = _links(len(hosts), [ids.index(home) for home in homes])
    files = {
        "generation_id": "1\n",
        "system_properties": _properties(platform_oem=0, platform_id=0, platform_rev=0),
    }
    apic_ids = _apic_ids()
    described = [_cpu_node(node, apic_ids) for node in hosts]
    described += [_gpu_node(gpu, hardware) for gpu in range(len(homes))]
    for number, node_files in enumerate(described):
        for name, text in _link_files(number, links[number]):
            node_files[name] = node_files.get(name, "") + text
        files |= {f"nodes/{number}/{name}": text for name, text in node_files.items()}
    tops = (_TOPOLOGY, "sys/class/kfd/kfd/topology")
    files = {f"{top}/{name}": text for top in tops for name, text in files.items()}
    for gpu, home in enumerate(homes):
        files[f"dev/dri/renderD{_FIRST_RENDER_MINOR + gpu}"] = ""
        files[f"sys/bus/pci/devices/0000:{_FIRST_PCI_BUS + gpu:02x}:00.0/numa_node"] = f"{home}\n"
    return files | {"dev/kfd": ""}


def _properties(**values: int) -> str:
    return "".join(f"{name} {value}\n" for name, value in values.items())


def _apic_ids() -> dict[int, int]:
    """Each CPU's APIC id, by which the driver names a node's first CPU."""
    text = Path("/proc/cpuinfo").read_text("ascii", "replace")
    pairs = re.findall(r"^processor\s*: (\d+)$.*?^apicid\s*: (\d+)$", text, re.M | re.S)
    return {int(cpu): int(apic_id) for cpu, apic_id in pairs}


def _memory(heap: int, size: int) -> dict[str, str]:
    bank = _properties(heap_type=heap, size_in_bytes=size, flags=0, width=4096, mem_clk_max=1600)
    return {"mem_banks/0/properties": bank}


def _cpu_node(node: Node, apic_ids: dict[int, int]) -> dict[str, str]:
    properties = _properties(
        cpu_cores_count=len(node.cpus),
        cpu_core_id_base=apic_ids.get(node.cpus[0], 0),
        simd_count=0,
        mem_banks_count=1,
        caches_count=0,  # The runtime then reads the real ones.
    )
    memory = _memory(_SYSTEM_HEAP, node.total_bytes or 0)
    return {"gpu_id": "0\n", "properties": properties} | memory


def _gpu_node(gpu: int, hardware: Hardware) -> dict[str, str]:
    chip, first_simd = ARCHITECTURES[hardware.arch], 0x8000_1000 + 8 * gpu
    caches = {
        f"caches/{level - 1}/properties": _properties(
            processor_id_low=first_simd,
            level=level,
            size=kibibytes,
            cache_line_size=64,
            type=_DATA_CACHE_OF_A_COMPUTE_UNIT,
        )
        for level, kibibytes in ((1, 16), (2, 8192))
    }
    properties = _properties(
        vendor_id=0x1002,
        device_id=chip.pci_device,
        gfx_target_version=chip.target_version,
        unique_id=0xE0000 + gpu,
        domain=0,
        location_id=(_FIRST_PCI_BUS + gpu) << 8,
        drm_render_minor=_FIRST_RENDER_MINOR + gpu,
        hive_id=1,
        capability=_DOORBELLS | _SRAM_ECC | _SVM | _DEBUG_FIRMWARE,
        cpu_cores_count=0,
        mem_banks_count=1,
        caches_count=len(caches),
        num_xcc=1,
        array_count=1,
        simd_arrays_per_engine=1,
        cu_per_simd_array=_COMPUTE_UNITS,
        simd_per_cu=4,
        simd_count=4 * _COMPUTE_UNITS,
        simd_id_base=first_simd,
        max_waves_per_simd=8,
        wave_front_size=64,
        lds_size_in_kb=64,
        max_slots_scratch_cu=32,
        num_gws=64,
        num_cp_queues=24,
        num_sdma_engines=2,
        num_sdma_xgmi_engines=3,
        num_sdma_queues_per_engine=8,
        max_engine_clk_fcompute=1700,
        fw_version=78,
        sdma_fw_version=8,
    )
    identity = {"gpu_id": f"{_FIRST_GPU_ID + gpu}\n", "properties": properties}
    return identity | caches | _memory(_VISIBLE_VRAM_HEAP, hardware.gpu_bytes)


def _links(hosts: int, homes: Sequence[int]) -> list[list[_Link]]:
    """Each node's links. GPUs are all joined by xGMI, and each by PCIe to its own node."""
    links = [[_Link(True, b, _QPI, 20) for b in range(hosts) if b != a] for a in range(hosts)]
    gpus = range(hosts, hosts + len(homes))
    for gpu, home in zip(gpus, homes, strict=True):
        up = [_Link(host == home, host, _PCIE, 20 if host == home else 40) for host in range(hosts)]
        for link in up:
            links[link.to].append(link._replace(to=gpu))
        links.append(up + [_Link(True, peer, _XGMI, 15) for peer in gpus if peer != gpu])
    return links


def _link_files(node: int, links: list[_Link]) -> Iterator[tuple[str, str]]:
    for folder, is_direct in (("io_links", True), ("p2p_links", False)):
        chosen = [link for link in links if link.is_direct == is_direct]
        yield "properties", _properties(**{f"{folder}_count": len(chosen)})
        for number, (_, to, kind, weight) in enumerate(chosen):
            text = _properties(type=kind, node_from=node, node_to=to, weight=weight, flags=1)
            yield f"{folder}/{number}/properties", text
