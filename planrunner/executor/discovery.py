"""Finds out what the machine has. A real GPU runtime is only ever loaded in a child."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.machine import Machine
from planrunner.core.units import Duration
from planrunner.executor.backend import Backend, native_host
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.processes import Child, Link, wait_for_any
from planrunner.gpu.protocol import NoRuntime, Runtime
from planrunner.gpu.runtimes import compute_driver

RealRuntime = Literal["hip", "cuda"]
REAL_RUNTIMES: tuple[RealRuntime, ...] = ("hip", "cuda")
_SECONDS_BETWEEN_LOOKS = 0.1


class MachineRequest(NamedTuple):
    backend: Literal["auto", "hip", "cuda", "sim", "none"] = "auto"
    topology: Machine | None = None
    topology_name: str | None = None
    faults: tuple[str, ...] = ()
    startup_timeout: float = 60.0
    """For a runtime to start, in discovery and in each worker."""
    expect_gpus: int | None = None


class Unavailable(NamedTuple):
    backend: str
    reason: str
    is_broken: bool
    """It crashed or hung, or its driver is there. Otherwise this is not its kind of machine."""
    output: str = ""

    def __str__(self) -> str:
        return f"the {self.backend} backend does not work: {self.reason}"


@dataclass(frozen=True, slots=True)
class Discovery:
    machine: Machine
    backend: Backend
    unavailable: list[Unavailable] = field(default_factory=list)
    was_interrupted: bool = False
    """Then nothing is known of the GPUs."""

    def faults(self, request: MachineRequest, needs_gpu: bool) -> list[Unavailable]:
        """The reasons why this machine is not as required."""
        if request.backend in REAL_RUNTIMES:
            return self.unavailable
        if needs_gpu and self.backend.name == "none":
            return [each for each in self.unavailable if each.is_broken]
        return []


def discover(request: MachineRequest, interrupts: Interrupts | None = None) -> Discovery:
    if request.backend == "sim":
        backend = Backend("sim", request.topology, request.faults)
        host = backend.open_host()
        return Discovery(
            backend.with_gpus(host.machine, backend.open_gpu(host, {}).describe()), backend
        )
    machine = native_host().machine
    unavailable: list[Unavailable] = []
    for name in REAL_RUNTIMES:
        if request.backend in ("auto", name) and not interrupts:
            found = probe(name, request.startup_timeout, interrupts)
            if isinstance(found, Runtime):
                return Discovery(
                    Backend(name).with_gpus(machine, found), Backend(name), unavailable
                )
            unavailable.append(found)
    return Discovery(machine, Backend("none"), unavailable, bool(interrupts))


def probe(
    name: RealRuntime, timeout: float, interrupts: Interrupts | None = None
) -> Runtime | Unavailable:
    child = Child(partial(_describe, Backend(name)), {})
    deadline = time.monotonic() + timeout
    try:
        while not (ready := wait_for_any([child], _SECONDS_BETWEEN_LOOKS)):
            if interrupts or time.monotonic() > deadline:
                break
        answer = child.receive() if ready else None
    finally:
        child.stop()
        output = child.take_output()
        child.close()
    if isinstance(answer, Runtime):
        return answer
    if answer is not None:
        reason, is_broken = answer
        driver = compute_driver(name)
        reason = f"{driver}, but {reason}" if driver else reason
        return Unavailable(name, reason, is_broken or bool(driver), output)
    if interrupts:
        return Unavailable(name, "discovery was interrupted", is_broken=False)
    ending = child.how_it_ended() if ready else f"hung for {Duration(timeout)} (--startup-timeout)"
    reason = f"discovery of its GPUs {ending}; check the driver, and the kernel's log"
    return Unavailable(name, reason, True, output)


def _describe(backend: Backend, link: Link) -> None:
    try:
        link.connection.send(backend.open_gpu(backend.open_host(), {}).describe())
    except NoRuntime as error:
        link.connection.send((str(error), False))
    except (CallFailed, Unsupported) as error:
        link.connection.send((f"its GPUs cannot be described: {error}; check the driver", True))
