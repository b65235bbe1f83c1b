"""Says what a cpuset, an affinity mask or the limit on locked memory keeps from this process."""

import re
from collections.abc import Collection, Iterable

from planrunner.core.errors import CallFailed
from planrunner.core.idlist import name_ids
from planrunner.core.machine import Machine
from planrunner.core.units import format_bytes

_STEPS_THAT_PIN = ("hip.host_malloc", "hip.host_register")
_CALL_THAT_PINS = re.compile("Host(Malloc|Alloc|Register)")
_BACKENDS_THAT_PIN = ("hip", "cuda")
"""The simulator and the emulator lock no memory."""


def forbidden_nodes(machine: Machine, among: Collection[int] | None = None) -> str:
    """A sentence about the nodes whose memory is out of bounds. Empty if there are none."""
    with_memory = {node.id for node in machine.nodes if node.total_bytes}
    nodes = _left_out(with_memory, machine.memory_nodes, among)
    if not nodes or machine.os != "linux":
        return ""
    return (
        f"this process's cpuset forbids memory on {name_ids('node', nodes)}, "
        f"and allows only {name_ids('node', machine.memory_nodes)}"
    )


def forbidden_cpus(machine: Machine, among: Collection[int] | None = None) -> str:
    """A sentence about the CPUs that are out of bounds. Empty if there are none."""
    cpus = _left_out({cpu for node in machine.nodes for cpu in node.cpus}, machine.cpus, among)
    if not cpus:
        return ""
    return (
        f"this process's cpuset or affinity mask forbids {name_ids('CPU', cpus)}, "
        f"and allows only {name_ids('CPU', machine.cpus)}"
    )


def _left_out(present: set[int], usable: Iterable[int], among: Collection[int] | None) -> list[int]:
    return sorted(each for each in present.difference(usable) if among is None or each in among)


def _memlock_limit(machine: Machine) -> str:
    if machine.memlock_bytes is None or machine.backend not in _BACKENDS_THAT_PIN:
        return ""
    limit = format_bytes(machine.memlock_bytes)
    return f"this process may lock only {limit} of memory (the memlock limit, `ulimit -l`)"


def memlock_hint(machine: Machine, error: CallFailed) -> str:
    """A hint if the memlock limit may explain a failure to pin. Not every driver obeys it."""
    limit = _memlock_limit(machine)
    if limit and error.status == "hipErrorOutOfMemory" and _CALL_THAT_PINS.search(error.call):
        return f"{limit}, which may be the cause"
    return ""


def notes(machine: Machine, step_names: Iterable[str]) -> list[str]:
    """Notes on the limits that narrow a run with these steps."""
    found = [
        f"{sentence}, so the run covers part of the machine"
        for sentence in (forbidden_nodes(machine), forbidden_cpus(machine))
        if sentence
    ]
    if (limit := _memlock_limit(machine)) and any(name in _STEPS_THAT_PIN for name in step_names):
        found.append(f"{limit}, so the driver may refuse to pin more")
    return found
