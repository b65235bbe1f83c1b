"""What sysfs and /proc say about this machine. Containers may hide any of these files."""

from __future__ import annotations

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from planrunner.core.errors import CallFailed
from planrunner.core.idlist import parse_id_list
from planrunner.core.machine import Machine, Node
from planrunner.core.units import KiB
from planrunner.host.environment import gpu_environment
from planrunner.host.identity import identify
from planrunner.host.linux import syscalls

NODES = Path("/sys/devices/system/node")
NVIDIA_GPUS = Path("/proc/driver/nvidia/gpus")
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage")

_PCI_ADDRESS = re.compile(r"([0-9a-f]{4,8}):([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])")
_LOCAL_DISTANCE = 10
_NODES_OF_A_GPU = 8
"""Grace's firmware gives each GPU a run of ids: its own, and seven for MIG instances."""


def describe_machine() -> Machine:
    """Describe the machine, except for its blocked features, which need probing."""
    system = identify()
    cpus = _usable_cpus()
    reserved = reserved_bytes(_read("/proc/zoneinfo"))
    nodes = tuple(_read_node(node, reserved[node]) for node in online_nodes())
    nodes = _with_gpu_memory_marked(nodes) or (_whole_machine_as_node(cpus),)
    with_memory = [node.id for node in nodes if node.total_bytes != 0]
    allowed = set(allowed_memory_nodes()).intersection(with_memory) or with_memory
    balancing = _number(r"(\d+)", _read("/proc/sys/kernel/numa_balancing"))
    return Machine(
        hostname=system.hostname,
        os=system.os,
        arch=system.arch,
        kernel=system.kernel,
        page_size=syscalls.PAGE_SIZE,
        nodes=nodes,
        cpus=cpus,
        memory_nodes=tuple(sorted(allowed)),
        numa_balancing=None if balancing is None else balancing != 0,
        memlock_bytes=_number(r"Max locked memory +(\d+)", _read("/proc/self/limits")),
        env=gpu_environment(),
    )


def online_nodes() -> tuple[int, ...]:
    return parse_id_list(_read(NODES / "online"))


def allowed_memory_nodes() -> tuple[int, ...]:
    """The nodes that the cpuset allows, unlike sysfs's list. Empty if the kernel does not say."""
    with suppress(CallFailed):
        return syscalls.allowed_memory_nodes()
    return parse_id_list(_status("Mems_allowed_list"))


def huge_page_size() -> int | None:
    """The size of a transparent huge page, or None if this process cannot have them."""
    if "[never]" in _read(HUGE_PAGES / "enabled") or _status("THP_enabled") == "0":
        return None
    return _number(r"(\d+)", _read(HUGE_PAGES / "hpage_pmd_size"))


def pci_node(pci: str) -> int | None:
    match = _PCI_ADDRESS.fullmatch(pci.lower())
    if not match:
        return None
    device = f"{int(match[1], 16):04x}:{match[2]}"  # Some tools pad the domain to eight digits.
    return _number(r"^(\d+)", _read(f"/sys/bus/pci/devices/{device}/numa_node"))


def _usable_cpus() -> tuple[int, ...]:
    with suppress(CallFailed):
        if cpus := syscalls.get_affinity():
            return cpus
    return parse_id_list(_status("Cpus_allowed_list")) or tuple(range(os.cpu_count() or 1))


def reserved_bytes(zoneinfo: str) -> Counter[int]:
    """Each node's free memory that is below the watermarks, where pages go to other nodes.

    On a node full of page cache that is all of its free memory, and can be gigabytes.
    """
    reserved: Counter[int] = Counter()
    for zone in zoneinfo.split("Node ")[1:]:
        node, pages = _number(r"^(\d+),", zone), _number(r"\n +high +(\d+)", zone)
        if node is not None and pages:
            reserved[node] += pages * syscalls.PAGE_SIZE
    return reserved


def _read_node(node_id: int, reserved: int) -> Node:
    folder = NODES / f"node{node_id}"
    cpus = parse_id_list(_read(folder / "cpulist"))
    distances = tuple(map(int, _read(folder / "distance").split()))
    total, free = _total_and_free(folder / "meminfo")
    return Node(node_id, cpus, total, free and max(0, free - reserved), distances)


def _with_gpu_memory_marked(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """Mark the nodes that are GPU memory, which NVIDIA's driver names on Grace and POWER9."""
    without_cpus = {node.id for node in nodes if not node.cpus}
    of_gpus: set[int] = set()
    for status in NVIDIA_GPUS.glob("*/numa_status") if without_cpus else ():
        if (first := _number(r"Node:\s*(\d+)", _read(status))) is not None:
            run = set(range(first, first + _NODES_OF_A_GPU))
            of_gpus |= run if run <= without_cpus else {first}
    return tuple(
        replace(node, kind="gpu") if node.id in of_gpus and node.kind == "other" else node
        for node in nodes
    )


def _whole_machine_as_node(usable_cpus: tuple[int, ...]) -> Node:
    cpus = {*parse_id_list(_read("/sys/devices/system/cpu/online")), *usable_cpus}
    return Node(0, tuple(sorted(cpus)), *_total_and_free("/proc/meminfo"), (_LOCAL_DISTANCE,))


def _total_and_free(meminfo: Path | str) -> tuple[int | None, int | None]:
    text = _read(meminfo)
    return _number(r"MemTotal: +(\d+)", text, KiB), _number(r"MemFree: +(\d+)", text, KiB)


def _status(field: str) -> str:
    return _read("/proc/self/status").partition(f"\n{field}:")[2].partition("\n")[0].strip()


def _number(pattern: str, text: str, unit: int = 1) -> int | None:
    match = re.search(pattern, text)
    return int(match[1]) * unit if match else None


def _read(path: Path | str) -> str:
    try:
        return Path(path).read_bytes().decode(errors="replace")
    except OSError:
        return ""
