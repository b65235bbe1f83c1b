"""The description of a machine."""

from __future__ import annotations

from typing import TextIO

from planrunner.core.idlist import format_id_list
from planrunner.core.machine import Machine
from planrunner.core.units import format_bytes
from planrunner.reports.analysis.facts import outline, system_facts
from planrunner.reports.screen import STYLES, Screen, Span, captions

_WARNINGS = {
    "sim": "SIMULATED: this is not a description of real hardware.",
    "emulated": "EMULATED: the runtime, the CPUs and the nodes are real, and the GPUs are not.",
}


def print_machine(machine: Machine, stream: TextIO) -> None:
    screen = Screen(stream)
    screen.line((machine.hostname, "bold"), f": {outline(machine)}")
    if warning := _WARNINGS.get(machine.backend):
        screen.line((warning, STYLES["simulated"]))
    screen.table([[(name, "dim"), value] for name, value in system_facts(machine).items()])
    nodes: list[list[Span]] = [
        [
            str(node.id),
            format_id_list(node.cpus) or "-",
            _bytes(node.total_bytes) + _unusable(machine, node.id, node.total_bytes),
            _bytes(node.free_bytes),
            node.kind,
            format_id_list(i for i, gpu in enumerate(machine.gpus) if gpu.node == node.id) or "-",
            " ".join(f"{distance:>3}" for distance in node.distances) or "unknown",
        ]
        for node in machine.nodes
    ]
    screen.heading("Nodes")
    screen.table([captions("node", "CPUs", "memory", "free", "kind", "GPUs", "distances"), *nodes])
    if machine.backend == "sim" and any(node.kind == "other" for node in machine.nodes):
        screen.line("If a node of kind other is a GPU's memory, describe it with `kind: gpu`.")
    gpus: list[list[Span]] = [
        [
            str(index),
            gpu.name,
            gpu.arch,
            gpu.pci or "unknown",
            "unknown" if gpu.node is None else str(gpu.node),
            _bytes(gpu.total_bytes),
            "yes" if gpu.supports_pools else "no",
        ]
        for index, gpu in enumerate(machine.gpus)
    ]
    if gpus:
        screen.heading("GPUs")
        screen.table([captions("GPU", "name", "arch", "PCI", "node", "memory", "pools"), *gpus])
    identities: list[list[Span]] = [
        [str(index), *(fact or "unknown" for fact in facts)]
        for index, gpu in enumerate(machine.gpus)
        if any(facts := (gpu.serial, gpu.firmware, gpu.uuid))
    ]
    if identities:
        screen.line()
        screen.table([captions("GPU", "serial", "firmware", "UUID"), *identities])
    screen.section("Blocked here", list(machine.blocked.items()))


def _bytes(size: int | None) -> str:
    return "unknown" if size is None else format_bytes(size) if size else "-"


def _unusable(machine: Machine, node: int, size: int | None) -> str:
    return " (not usable here)" if size and node not in machine.memory_nodes else ""
