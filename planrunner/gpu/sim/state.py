"""What every family of calls shares: the lock, the GPUs, the address space, and waiting."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.machine import Device
from planrunner.core.text import count
from planrunner.gpu.sim.handles import Handles
from planrunner.gpu.sim.regions import AddressSpace, Kind, Region
from planrunner.gpu.sim.release import Release
from planrunner.gpu.sim.sim_device import SimDevice, Stream
from planrunner.gpu.sim.status import (
    DESTROYED,
    INVALID_DEVICE,
    INVALID_HANDLE,
    INVALID_VALUE,
    REMEDY,
    HipError,
)
from planrunner.gpu.sim.work import Action, Work, advance_all, marker
from planrunner.hip.resources import PER_THREAD
from planrunner.host.protocol import Host

Calls = TypeVar("Calls", bound="SimState")
P = ParamSpec("P")
R = TypeVar("R")

# The host releases a spinning kernel by writing to memory, so there is nothing to be woken by.
_POLL_SECONDS = 0.001
_TAKE_FLAGS = ("stream_create", "event_create")


def hip_call(method: Callable[Concatenate[Calls, P], R]) -> Callable[Concatenate[Calls, P], R]:
    """Makes a method one call of the runtime: it holds the lock, and fails under HIP's name."""
    name = "hip" + method.__name__.title().replace("_", "")
    name += "WithFlags" if method.__name__ in _TAKE_FLAGS else ""

    @wraps(method)
    def call(self: Calls, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with self._lock:
            try:
                return method(self, *args, **kwargs)
            except HipError as error:
                raise CallFailed(name, error.status, error.detail) from None

    return call


class _Caller(threading.local):
    device = 0
    clock = 0
    """The simulated time that this thread has waited up to. Other threads never disturb it."""


class SimState:
    def __init__(self, host: Host, gpus: Sequence[Device]) -> None:
        self._host = host
        self._release = Release.of(host.machine)
        self._sim_devices = [SimDevice(index, gpu) for index, gpu in enumerate(gpus)]
        self._addresses = AddressSpace()
        self._streams = Handles[Stream]("stream", INVALID_HANDLE, DESTROYED)
        self._caller = _Caller()
        self._lock = threading.Condition()

    def _sim_device(self, device: int, status_if_invalid: str = INVALID_DEVICE) -> SimDevice:
        if not self._sim_devices:
            raise HipError("hipErrorNoDevice")
        if not 0 <= device < len(self._sim_devices):
            among = count(len(self._sim_devices), "GPU")
            raise HipError(status_if_invalid, f"there is no device {device} among {among}")
        return self._sim_devices[device]

    def _current_sim_device(self) -> SimDevice:
        return self._sim_device(self._caller.device)

    def _stream(self, handle: int) -> Stream:
        if handle == PER_THREAD:
            raise Unsupported(f"the simulator has no per-thread stream; {REMEDY}")
        return self._streams[handle] if handle else self._current_sim_device().null_stream

    def _allocation(
        self, address: int, kinds: Sequence[Kind], status_if_invalid: str = INVALID_VALUE
    ) -> Region:
        region = self._addresses.find(address)
        if not region or region.address != address or region.kind not in kinds:
            wanted = " or ".join(kinds)
            raise HipError(status_if_invalid, f"no {wanted} memory starts at {address:#x}")
        return region

    def _submit(self, stream: Stream, action: Action = marker, after: Iterable[Work] = ()) -> Work:
        return stream.sim_device.submit(stream, action, self._caller.clock, after)

    def _poll(self, goals: Sequence[Work]) -> bool:
        """Run what can run without waiting. True if that finishes every goal."""
        finished = advance_all(goals)
        for goal in goals:
            goal.health.check()
        if finished:
            self._caller.clock = max([self._caller.clock, *(goal.clock for goal in goals)])
        return finished

    def _wait(self, goals: Sequence[Work]) -> None:
        """Wait for this work. Other threads run meanwhile, so earlier look-ups may be stale."""
        while not self._poll(goals):
            self._lock.wait(_POLL_SECONDS)

    def _drain(self, sim_device: SimDevice) -> None:
        self._wait(list(sim_device.busy_streams().values()))
        sim_device.health.check()

    def _retire(
        self, address: int, kinds: Sequence[Kind], status_if_invalid: str = INVALID_VALUE
    ) -> Region:
        """Forget an allocation once its GPU is idle, as every blocking free does."""
        self._drain(self._allocation(address, kinds, status_if_invalid).sim_device)
        return self._forget(self._allocation(address, kinds, status_if_invalid))

    def _forget(self, region: Region) -> Region:
        self._addresses.remove(region)
        region.release()
        return region
