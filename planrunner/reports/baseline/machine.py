"""How a machine differs from the baseline's, part by part."""

from __future__ import annotations

from typing import NamedTuple

from planrunner.core.idlist import format_id_list
from planrunner.core.machine import Machine
from planrunner.core.records import RunHeader
from planrunner.core.units import format_bytes
from planrunner.reports.analysis.facts import ABSENT, SAME_MEMORY, UNKNOWN, Facts, comparable_facts
from planrunner.reports.analysis.gpus import fullest
from planrunner.reports.analysis.rulings import cards_by_fact
from planrunner.reports.wording import listing

_OF_THE_RUN = ("Locked memory limit", "Blocked features", "planrunner", "Injected faults")
"""Facts about how a run was started, which differ between a job and a health check."""
_TOLD_PART_BY_PART = ("GPUs", "CPUs of each node", "Memory of each node")


class Differences(NamedTuple):
    found: dict[str, str]
    """A message for each fact. Those about GPUs come first, and then those about nodes."""
    unknown: list[str]
    """The facts that only one side has recorded."""


def differences(
    good: RunHeader, other: RunHeader, who_has: str = "the baseline has"
) -> Differences:
    wanted, actual = comparable_facts([good, other])
    wanted = _node_facts(good.machine, good.machine) | wanted
    actual = _node_facts(other.machine, good.machine) | actual
    ignored = {*_OF_THE_RUN, *_TOLD_PART_BY_PART, *good.machine.env, *other.machine.env}
    if _is_unconfined(good.machine) and _is_unconfined(other.machine):
        ignored |= {"Usable processors", "Usable memory"}  # The nodes' own facts say it all.
    subjects = _gpu_names(good.machine, other.machine)
    found, unknown = {}, []
    for fact in sorted(wanted | actual, key=lambda fact: not fact.startswith("GPU ")):
        was, now = wanted.get(fact, ABSENT), actual.get(fact, ABSENT)
        if fact in ignored or was == now:
            continue
        if UNKNOWN in (was, now):
            unknown.append(fact)
        else:
            here = "missing" if fact not in actual else now
            found[fact] = f"{subjects.get(fact, fact)}: {here}, where {who_has} {was}"
    return Differences(found, unknown)


def _node_facts(machine: Machine, good: Machine) -> Facts:
    facts = {}
    for node in machine.nodes:
        size, usual = node.total_bytes, (good.node(node.id) or node).total_bytes
        if size is not None and usual and abs(size - usual) <= SAME_MEMORY * usual:
            size = usual
        cpus = f"{len(node.cpus)} ({format_id_list(node.cpus)})" if node.cpus else ABSENT
        facts[f"CPUs of node {node.id}"] = cpus
        facts[f"Memory of node {node.id}"] = UNKNOWN if size is None else format_bytes(size)
    return facts


def _is_unconfined(machine: Machine) -> bool:
    cpus = {cpu for node in machine.nodes for cpu in node.cpus}
    with_memory = {node.id for node in machine.nodes if node.total_bytes}
    return cpus == set(machine.cpus) and with_memory == set(machine.memory_nodes)


def _gpu_names(good: Machine, machine: Machine) -> dict[str, str]:
    """What to call the subject of each fact about a GPU that is present."""
    gpus = machine.gpus
    names = cards_by_fact(fullest([good.gpus, gpus]), gpus)
    usual = {None, *(gpu.firmware for gpu in good.gpus)}
    odd = [gpu.named(number) for number, gpu in enumerate(gpus) if gpu.firmware not in usual]
    if 0 < len(odd) < len(gpus):
        names["GPU firmware"] = f"{listing(odd, 2)}: GPU firmware"
    return names
