"""From the options about the machine to what discovery takes."""

from collections.abc import Mapping
from typing import Any

from planrunner.core.errors import CommandError
from planrunner.core.text import unknown
from planrunner.executor.discovery import MachineRequest
from planrunner.gpu.sim.faults import FAULTS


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
    return MachineRequest(backend, topology, name, faults, timeout, expect_gpus)
