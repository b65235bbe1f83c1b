"""What the threads of one case share."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from planrunner.core.errors import Unsupported
from planrunner.core.machine import Machine
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.engine.captures import Capture
from planrunner.engine.devices import Devices
from planrunner.engine.findings import Ending, Finding
from planrunner.engine.graphs import Contents
from planrunner.engine.handles import Handle
from planrunner.engine.in_flight import InFlight
from planrunner.engine.late_copies import LateCopies
from planrunner.engine.metrics import Metrics
from planrunner.engine.program import NativeLoop
from planrunner.engine.resources import Resources
from planrunner.expressions import Scope
from planrunner.host.protocol import Host

if TYPE_CHECKING:
    from planrunner.engine.context import Context
    from planrunner.engine.spawning import Spawn


class WorkerServices(NamedTuple):
    """What all the cases of one worker share."""

    host: Host
    machine: Machine
    breadcrumbs: Breadcrumbs
    devices: Devices | None
    scratch: Path | None = None
    """A folder for files that the supervisor reads if the worker is killed."""
    spawn: Callable[[Context, Spawn], Any] | None = None
    """Runs steps in a second process, and gives their result."""
    run_native: Callable[[Context, NativeLoop], int] | None = None
    """Runs a loop as compiled code, and gives the number of passes."""


@dataclass(slots=True)
class CaseState:
    services: WorkerServices
    globals: Scope
    """What a procedure sees besides its arguments."""
    folder: Path
    """The plan's folder, against which its relative file names are resolved."""
    timeout: float
    resources: Resources = field(default_factory=Resources)
    in_flight: InFlight = field(init=False)
    late_copies: LateCopies = field(init=False)
    metrics: Metrics = field(init=False)
    graphs: defaultdict[Handle, Contents] = field(default_factory=lambda: defaultdict(Contents))
    captures: list[Capture] = field(default_factory=list)
    """The stream captures that have begun and not ended."""
    loaded_kernels: dict[object, Handle] = field(default_factory=dict)
    """The modules and functions of `kernel.run`."""
    native_loops: dict[object, Any] = field(default_factory=dict)
    """The native loops already compiled, so that many threads share one translation."""
    callback_turns: Iterator[int] = field(default_factory=itertools.count)
    threads: dict[Context, None] = field(default_factory=dict)
    """An ordered set. Threads leave it once their whole group has finished well."""
    devices_used: set[int] = field(default_factory=set)
    checks: set[int | None] = field(default_factory=set)
    """The steps that have checked something."""
    tainted: bool = False
    """The case changed something that outlives it, so its worker must not run another."""
    ending: Ending | None = None
    on_failure: Callable[[Ending], object] = lambda _: None
    """Called for every ending except a skip, even one that is not the first."""
    findings: list[Finding] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    """Extra output for the record, added after what the worker itself printed."""
    _wakers: list[Callable[[], object]] = field(default_factory=list)
    _lock: Lock = field(default_factory=Lock)

    def __post_init__(self) -> None:
        self.in_flight = InFlight(self.resources)
        self.late_copies = LateCopies(self.resources)
        self.metrics = Metrics(self.services.breadcrumbs)

    def note_check(self, step: int | None) -> None:
        self.checks.add(step)

    def end(self, ending: Ending) -> None:
        """End the case. The first ending wins, except that a failure replaces a skip."""
        is_failure = not isinstance(ending.error, Unsupported)
        with self._lock:
            if self.ending is None or (is_failure and isinstance(self.ending.error, Unsupported)):
                self.ending = ending
            if is_failure:
                self.on_failure(ending)
        self.wake_all()

    def on_end(self, wake: Callable[[], object]) -> None:
        """Register a function that wakes a thread or stream when the case ends.

        It may run twice.
        """
        self._wakers.append(wake)
        if self.ending:
            wake()

    def forget(self, wake: Callable[[], object]) -> None:
        self._wakers.remove(wake)

    def wake_all(self) -> None:
        for wake in list(self._wakers):
            wake()
