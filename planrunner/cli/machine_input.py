"""Converts the options about the machine to a request for discovery.

It is separate from `inputs`, so that a GPU runtime can start while that is imported.
"""

import re
from collections.abc import Mapping
from typing import Any

from planrunner.core.errors import CommandError
from planrunner.core.idlist import name_ids
from planrunner.core.text import count, unknown
from planrunner.core.units import GiB, MiB, Size, ambiguous_size, format_bytes, parse_quantity
from planrunner.executor.backend import native_host
from planrunner.executor.deadline import Deadline
from planrunner.executor.discovery import MachineRequest
from planrunner.gpu.emulator.hardware import MAX_GPUS, Hardware, driver_nodes
from planrunner.gpu.sim.faults import FAULTS

_LEAST_GPU_BYTES, _MOST_GPU_BYTES = 256 * MiB, 1024 * GiB


def machine_request_from(options: Mapping[str, Any]) -> MachineRequest:
    backend, name, faults = options["backend"], options["topology"], options["faults"]
    # A topology can only mean the simulator. A fault alone might be a slip on real hardware.
    if backend is None:
        backend = "sim" if name else "auto"
    if backend != "sim" and (name or faults):
        raise CommandError(f"{'--topology' if name else '--sim-fault'} needs --backend sim")
    for fault in faults:
        if fault not in FAULTS:
            listing = "".join(f"\n  {each:<26}{about}" for each, about in FAULTS.items())
            raise CommandError(f"{unknown('fault', fault, FAULTS)}\nThe faults are:{listing}")
    topology = None
    if name:
        from planrunner.plan.topology import load_topology

        topology = load_topology(name)
    timeout, expect_gpus = options["startup_timeout"], options.get("expect_gpus")
    emulated = _emulated_hardware(options)
    deadline = _deadline(options)
    return MachineRequest(backend, topology, name, faults, timeout, expect_gpus, emulated, deadline)


def _deadline(options: Mapping[str, Any]) -> Deadline:
    deadline, duration = Deadline(options.get("deadline")), options.get("duration")
    # A soak that is carried on may have little of its time left.
    if (
        duration
        and duration >= deadline.left
        and not (options["resume"] or options["rerun_failed"])
    ):
        raise CommandError(
            f"{deadline} would cut --duration {duration} short, and so fail any machine; "
            "give a later deadline"
        )
    return deadline


def _emulated_hardware(options: Mapping[str, Any]) -> Hardware:
    given = {flag: options[f"emulated_{flag}"] for flag in ("gpus", "nodes", "arch", "memory")}
    given = {flag: value for flag, value in given.items() if value is not None}
    if given and options["backend"] != "emulated":
        raise CommandError(f"--emulated-{next(iter(given))} needs --backend emulated")
    if "memory" in given:
        given["gpu_bytes"] = _gpu_bytes(given.pop("memory"))
    if "nodes" in given:
        nodes = given["nodes"] = _gpu_nodes(given["nodes"])
        if given.setdefault("gpus", len(nodes)) != len(nodes):
            raise CommandError(
                f"--emulated-nodes places {count(len(nodes), 'GPU')}, and --emulated-gpus asks "
                f"for {given['gpus']}; give one node for each GPU"
            )
    return Hardware(**given)


def _gpu_bytes(text: str) -> int:
    size = parse_quantity(text.strip())
    if isinstance(size, Size) and _LEAST_GPU_BYTES <= size <= _MOST_GPU_BYTES:
        return int(size)
    limits = f"from {format_bytes(_LEAST_GPU_BYTES)} to {format_bytes(_MOST_GPU_BYTES)}"
    problem = ambiguous_size(text) or f"{text!r} is not a size {limits}, such as 16GiB"
    raise CommandError(f"--emulated-memory: {problem}")


def _gpu_nodes(text: str) -> tuple[int, ...]:
    entries = re.split("[, ]+", text.strip(", "))
    if len(entries) > MAX_GPUS or not all(re.fullmatch("[0-9]{1,4}", each) for each in entries):
        raise CommandError(
            f"--emulated-nodes: {text!r} is not a node for each of up to {MAX_GPUS} GPUs, "
            "such as 0,1,1"
        )
    nodes = tuple(map(int, entries))
    possible = [node.id for node in driver_nodes(native_host().machine)]
    if strays := set(nodes).difference(possible):
        raise CommandError(
            f"--emulated-nodes: a GPU hangs from a node that has CPUs, which here means "
            f"{name_ids('node', possible)} and not {name_ids('node', strays)}"
        )
    return nodes
