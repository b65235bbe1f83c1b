"""A machine as a list of facts, to show and to compare with other machines."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from planrunner.core.idlist import format_id_list
from planrunner.core.machine import Device, Library, Machine
from planrunner.core.records import RunHeader
from planrunner.core.text import count
from planrunner.core.units import format_bytes
from planrunner.reports.analysis.gpus import counterparts, fullest

ABSENT = "none"
UNKNOWN = "unknown"
"""Not recorded, which is no evidence of a difference."""
_HASH_DIGITS = 12
SAME_MEMORY = 0.02
"""Firmware and the kernel reserve slightly different amounts on identical machines."""

Facts = dict[str, str]


def system_facts(machine: Machine) -> Facts:
    """The software and its settings."""
    balancing = {True: "on", False: "off", None: ""}[machine.numa_balancing]
    memlock = machine.memlock_bytes
    facts = {
        "System": f"{machine.os} {machine.arch}",
        "Kernel": machine.kernel,
        **_software_facts(machine),
        **library_facts(machine.libraries),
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
            return UNKNOWN
        alike = next((other for other in seen if abs(size - other) <= SAME_MEMORY * other), None)
        if alike is None:
            seen.append(size)
        return format_bytes(size if alike is None else alike)

    # The same bytes are the same library, wherever they were installed.
    builds: dict[str, Library] = {}
    machines = [
        replace(m, libraries=tuple(builds.setdefault(each.sha256, each) for each in m.libraries))
        for m in (header.machine for header in headers)
    ]
    reference = fullest(machine.gpus for machine in machines)
    unrecorded = dict.fromkeys(library_facts(builds.values()), UNKNOWN)
    return [
        _layout_facts(machine, memory)
        | _gpu_facts(reference, machine.gpus, memory)
        | system_facts(machine)
        | (unrecorded if machine.vendor and not machine.libraries else {})
        | _run_facts(header)
        for machine, header in zip(machines, headers, strict=True)
    ]


def outline(machine: Machine) -> str:
    """A machine in brief, such as `4 nodes, 128 CPUs, 8 x MI250X`."""
    gpus = _counted(gpu.name for gpu in machine.gpus) or "no GPU"
    return f"{count(len(machine.nodes), 'node')}, {count(len(machine.cpus), 'CPU')}, {gpus}"


def runtime_outline(machine: Machine) -> str:
    """The runtime in brief: its release, its main library with its hash, and how many others."""
    main, *others = machine.libraries
    release = f"ROCm {_dotted(machine.rocm_version)}" if machine.rocm_version else ""
    parts = [release or _dotted(machine.runtime_version), _library_text(main)]
    more = f" and {count(len(others), 'more library', 'more libraries')}" if others else ""
    return ", ".join(filter(None, parts)) + more


def library_facts(libraries: Iterable[Library]) -> Facts:
    """A fact for each library, named without its version so that it matches its successor."""
    named: defaultdict[str, list[str]] = defaultdict(list)
    for library in libraries:
        # A journal from either system may be read on the other. This takes both kinds of slash.
        named[PureWindowsPath(library.path).name.partition(".")[0]].append(_library_text(library))
    return {name: ", ".join(sorted(copies)) for name, copies in named.items()}


def _library_text(library: Library) -> str:
    return f"{library.path} (sha256 {library.sha256[:_HASH_DIGITS]})"


def _software_facts(machine: Machine) -> Facts:
    # Older journals give HIP's version again as the driver's.
    is_echo = machine.backend == "hip" and machine.driver_version == machine.runtime_version
    driver = "" if is_echo else _dotted(machine.driver_version)
    has_rocm = machine.vendor == "amd" and machine.backend != "sim"
    return {
        "Backend": machine.backend + (f" ({machine.vendor})" if machine.vendor else ""),
        "ROCm": _dotted(machine.rocm_version or ()) or UNKNOWN * has_rocm,
        "Runtime": _dotted(machine.runtime_version),
        "Driver": driver or UNKNOWN * bool(machine.vendor),
    }


def _dotted(version: Sequence[int]) -> str:
    return ".".join(map(str, version))


def _layout_facts(machine: Machine, memory: Callable[[int | None], str]) -> Facts:
    nodes, gpus = machine.nodes, machine.gpus
    facts = {
        "GPUs": _counted(f"{gpu.name} ({gpu.arch}, {memory(gpu.total_bytes)})" for gpu in gpus),
        "NUMA nodes": _named("node", [node.id for node in nodes]),
        "CPUs of each node": "; ".join(format_id_list(node.cpus) or ABSENT for node in nodes),
        "Memory of each node": ", ".join(memory(node.total_bytes) for node in nodes),
        "Distances": "; ".join(" ".join(map(str, n.distances)) for n in nodes if n.distances),
    }
    return {name: value for name, value in facts.items() if value}


def _gpu_facts(
    reference: Sequence[Device], gpus: Sequence[Device], memory: Callable[[int | None], str]
) -> Facts:
    """A fact for each GPU, keyed by its counterpart's address, so losing one shifts no other."""
    addresses = Counter(gpu.pci for gpu in reference)
    facts, holders = {}, defaultdict(list)
    for number, (gpu, other) in enumerate(zip(gpus, counterparts(reference, gpus), strict=True)):
        pci = gpu.pci if other is None else reference[other].pci
        name = pci if pci and addresses[pci] <= 1 else str(number if other is None else other)
        node = "an unknown node" if gpu.node is None else f"node {gpu.node}"
        facts[f"GPU {name}"] = f"{gpu.name} ({gpu.arch}, {memory(gpu.total_bytes)}) on {node}"
        if gpu.firmware:
            holders[gpu.firmware].append(name)
    if gpus:
        usual, *others = sorted(holders, key=lambda v: (-len(holders[v]), v)) or [UNKNOWN]
        exceptions = (f"{version} on GPU {', '.join(holders[version])}" for version in others)
        facts["GPU firmware"] = "; ".join([usual, *exceptions])
    return facts


def _run_facts(header: RunHeader) -> Facts:
    facts = {"planrunner": header.version, "Injected faults": ", ".join(header.sim_faults)}
    return {name: value for name, value in facts.items() if value}


def _named(noun: str, ids: Sequence[int]) -> str:
    """`node 0` or `nodes 0-3`. A bare 0 would read as a count."""
    return f"{noun}{'s' * (len(ids) > 1)} {format_id_list(ids)}" if ids else ""


def _counted(names: Iterable[str]) -> str:
    return ", ".join(f"{number} x {name}" for name, number in Counter(names).items())
