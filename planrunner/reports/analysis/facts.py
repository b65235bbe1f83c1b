"""A machine as a list of facts, to show and to set against other machines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from planrunner.core.idlist import format_id_list
from planrunner.core.machine import Machine
from planrunner.core.records import RunHeader
from planrunner.core.text import count
from planrunner.core.units import format_bytes

ABSENT = "none"
_SAME_MEMORY = 0.02
"""Firmware and the kernel reserve slightly different amounts on identical machines."""

Facts = dict[str, str]


def system_facts(machine: Machine) -> Facts:
    """The software and its settings."""
    balancing = {True: "on", False: "off", None: ""}[machine.numa_balancing]
    memlock = machine.memlock_bytes
    facts = {
        "System": f"{machine.os} {machine.arch}",
        "Kernel": machine.kernel,
        "Backend": machine.backend + (f" ({machine.vendor})" if machine.vendor else ""),
        "Runtime": ".".join(map(str, machine.runtime_version)),
        "Driver": ".".join(map(str, machine.driver_version)),
        "Page size": format_bytes(machine.page_size),
        "Usable processors": _named("CPU", machine.cpus),
        "Usable memory": _named("node", machine.memory_nodes),
        "NUMA balancing": balancing,
        "Locked memory limit": "unlimited" if memlock is None else format_bytes(memlock),
        "Blocked features": ", ".join(sorted(machine.blocked)),
    }
    return {name: value for name, value in facts.items() if value} | machine.env


def comparable_facts(headers: Sequence[RunHeader]) -> list[Facts]:
    """Each machine's facts, worded so that equal text means no difference that matters."""
    seen: list[int] = []

    def memory(size: int | None) -> str:
        if size is None:
            return "unknown"
        alike = next((other for other in seen if abs(size - other) <= _SAME_MEMORY * other), None)
        if alike is None:
            seen.append(size)
        return format_bytes(size if alike is None else alike)

    return [
        _layout_facts(header.machine, memory) | system_facts(header.machine) | _run_facts(header)
        for header in headers
    ]


def outline(machine: Machine) -> str:
    """`4 nodes, 128 CPUs, 8 x MI250X`."""
    gpus = _counted(gpu.name for gpu in machine.gpus) or "no GPU"
    return f"{count(len(machine.nodes), 'node')}, {count(len(machine.cpus), 'CPU')}, {gpus}"


def simulation_warning(header: RunHeader) -> str:
    what = f"The whole machine ({header.topology}) is" if header.topology else "The GPUs are"
    faults = f" Injected faults: {', '.join(header.sim_faults)}." if header.sim_faults else ""
    hardware = "hardware" if header.topology else "GPUs"
    return f"{what} simulated. These results say nothing about real {hardware}.{faults}"


def _layout_facts(machine: Machine, memory: Callable[[int | None], str]) -> Facts:
    nodes, gpus = machine.nodes, machine.gpus
    facts = {
        "GPUs": _counted(f"{gpu.name} ({gpu.arch}, {memory(gpu.total_bytes)})" for gpu in gpus),
        "Node of each GPU": ", ".join("?" if g.node is None else str(g.node) for g in gpus),
        "NUMA nodes": _named("node", [node.id for node in nodes]),
        "CPUs of each node": "; ".join(format_id_list(node.cpus) or ABSENT for node in nodes),
        "Memory of each node": ", ".join(memory(node.total_bytes) for node in nodes),
        "Distances": "; ".join(" ".join(map(str, n.distances)) for n in nodes if n.distances),
    }
    return {name: value for name, value in facts.items() if value}


def _run_facts(header: RunHeader) -> Facts:
    facts = {"planrunner": header.version, "Injected faults": ", ".join(header.sim_faults)}
    return {name: value for name, value in facts.items() if value}


def _named(noun: str, ids: Sequence[int]) -> str:
    """`node 0` or `nodes 0-3`. A bare 0 would read as a count."""
    return f"{noun}{'s' * (len(ids) > 1)} {format_id_list(ids)}" if ids else ""


def _counted(names: Iterable[str]) -> str:
    return ", ".join(f"{number} x {name}" for name, number in Counter(names).items())
