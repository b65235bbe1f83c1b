"""Finds out what the machine has. A real GPU runtime is only ever loaded in a child."""

from __future__ import annotations

import time
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.machine import Machine
from planrunner.core.units import Duration
from planrunner.executor.backend import Backend, native_host
from planrunner.executor.deadline import NO_DEADLINE, Deadline
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.processes import Child, Link, wait_for_any
from planrunner.gpu.emulator.hardware import Hardware
from planrunner.gpu.emulator.refusal import refusal
from planrunner.gpu.protocol import NoRuntime, Runtime
from planrunner.gpu.runtimes import compute_driver

RealRuntime = Literal["hip", "cuda", "emulated"]
AUTOMATIC: tuple[RealRuntime, ...] = ("hip", "cuda")
"""What `--backend auto` tries, in order."""
REAL_RUNTIMES: tuple[RealRuntime, ...] = (*AUTOMATIC, "emulated")
_SECONDS_BETWEEN_LOOKS = 0.1


class MachineRequest(NamedTuple):
    backend: Literal["auto", "hip", "cuda", "emulated", "sim", "none"] = "auto"
    topology: Machine | None = None
    topology_name: str | None = None
    faults: tuple[str, ...] = ()
    startup_timeout: float = 60.0
    """How long a runtime may take to start, in discovery and in each worker."""
    expect_gpus: int | None = None
    emulated: Hardware = Hardware()
    deadline: Deadline = NO_DEADLINE


class Unavailable(NamedTuple):
    backend: str
    reason: str
    is_broken: bool
    """The runtime crashed or hung, or its driver is present.

    False if this vendor is just absent.
    """
    output: str = ""

    def __str__(self) -> str:
        return f"the {self.backend} backend does not work: {self.reason}"


@dataclass(frozen=True, slots=True)
class Discovery:
    machine: Machine
    backend: Backend
    unavailable: list[Unavailable] = field(default_factory=list)
    was_interrupted: bool = False
    """Whether discovery was interrupted. If so, nothing is known of the GPUs."""

    def faults(self, request: MachineRequest, needs_gpu: bool) -> list[Unavailable]:
        """The reasons why this machine is not as required."""
        if request.backend in REAL_RUNTIMES:
            return self.unavailable
        if needs_gpu and self.backend.name == "none":
            return [each for each in self.unavailable if each.is_broken]
        return []


class Search:
    """Starts every wanted runtime at once, and lets the caller work meanwhile. Close it after."""

    def __init__(self, request: MachineRequest) -> None:
        self.request = request
        self._probes: list[Probe] = []
        if request.backend != "sim":
            native_host()  # Probe once here, so that each child need not.
        if request.backend == "auto":
            self._probes += map(Probe, AUTOMATIC)
        elif request.backend != "sim" and request.backend != "none":
            self._probes.append(Probe(request.backend, request.emulated))

    def finish(self, interrupts: Interrupts | None = None) -> Discovery:
        request = self.request
        if request.backend == "sim":
            backend = Backend("sim", request.topology, request.faults)
            host = backend.open_host()
            runtime = backend.open_gpu(host, {}).describe()
            return Discovery(backend.with_gpus(host.machine, runtime), backend)
        machine = native_host().machine
        unavailable: list[Unavailable] = []
        with closing(self):
            while self._probes and not interrupts:
                probe = self._probes.pop(0)
                found = probe.result(request.startup_timeout, interrupts, request.deadline)
                if isinstance(found, Runtime):
                    backend = probe.backend
                    return Discovery(backend.with_gpus(machine, found), backend, unavailable)
                unavailable.append(found)
        return Discovery(machine, Backend("none"), unavailable, bool(interrupts))

    def close(self) -> None:
        while self._probes:
            self._probes.pop().close()


def discover(request: MachineRequest) -> Discovery:
    return Search(request).finish()


class Probe:
    """A child that starts one runtime, and says what it finds."""

    def __init__(self, name: RealRuntime, emulated: Hardware = Hardware()) -> None:  # noqa: B008
        self.backend = Backend(name)
        self._child: Child | NoRuntime
        try:
            if name == "emulated":
                from planrunner.gpu.emulator.environment import emulator_environment

                variables = emulator_environment(emulated, native_host().machine)
                self.backend = Backend(name, emulator=variables)
            env = self.backend.worker_environment({}, visible=None)
            self._child = Child(partial(_describe, self.backend), env)
        except NoRuntime as error:
            self._child = error

    def close(self) -> None:
        if isinstance(self._child, Child):
            self._child.close()

    def result(
        self, timeout: float, interrupts: Interrupts | None = None, deadline: Deadline = NO_DEADLINE
    ) -> Runtime | Unavailable:
        name, child, until = self.backend.name, self._child, time.monotonic() + timeout
        if isinstance(child, NoRuntime):
            return Unavailable(name, str(child), is_broken=False)
        with closing(child):
            while not (ready := wait_for_any([child], _SECONDS_BETWEEN_LOOKS)):
                if interrupts or time.monotonic() > until or deadline.has_passed:
                    break
            answer = child.receive() if ready else None
            child.stop(deadline.patience)
            output = child.take_output()
        if isinstance(answer, Runtime):
            return answer
        if answer is not None:
            reason, is_broken = answer
            driver = None if name == "emulated" else compute_driver(name)
            reason = f"{driver}, but {reason}" if driver else reason
            return Unavailable(name, reason, is_broken or bool(driver), output)
        if interrupts:
            return Unavailable(name, "discovery was interrupted", is_broken=False)
        if name == "emulated" and (refused := refusal(child.exit_status, output)):
            return Unavailable(name, refused, is_broken=False)
        hung = f"hung for {Duration(timeout)} (--startup-timeout)"
        hung = f"was cut short by {deadline}" if deadline.has_passed else hung
        ending = child.how_it_ended() if ready else hung
        suspects = (
            "the runtime's build" if name == "emulated" else "the driver, and the kernel's log"
        )
        reason = f"discovery of its GPUs {ending}; check {suspects}"
        return Unavailable(name, reason, True, output)


def _describe(backend: Backend, link: Link) -> None:
    try:
        gpu = backend.open_gpu(backend.open_host(), {})

        from concurrent.futures import ThreadPoolExecutor

        from planrunner.gpu.libraries import loaded_libraries

        with ThreadPoolExecutor() as background:
            # Hash the libraries loaded so far in the background.
            background.submit(loaded_libraries)
            runtime = gpu.describe()
        link.connection.send(replace(runtime, libraries=loaded_libraries()))
    except NoRuntime as error:
        link.connection.send((str(error), False))
    except (CallFailed, Unsupported) as error:
        link.connection.send((f"its GPUs cannot be described: {error}; check the driver", True))
