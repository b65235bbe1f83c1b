"""Times work on a GPU's streams, leaving out the host's time.

The work is queued behind a gate, which is a kernel that spins until the host opens it. It then runs
with no gaps, however slowly it was queued, and the work of several streams starts together.
"""

import ctypes
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakKeyDictionary

from planrunner.core.errors import CheckFailed, Unsupported
from planrunner.core.units import KiB
from planrunner.engine import access, launches
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.gpu.kernels import HOLD
from planrunner.hip.bits import HostMallocFlag, StreamFlag
from planrunner.steps.hip.calling import make_call

_GATE_SECONDS = 2.0
"""The gate's timeout. A runtime may block while queuing, as when it is told to serialise."""
_PAGES = WeakKeyDictionary[Context, Buffer]()


class Lane(NamedTuple):
    """A stream, and the events that time it."""

    device: int
    stream: int
    start: int
    stop: int
    meeting: int
    """Other lanes wait for this one at this event."""


class Times(NamedTuple):
    """Elapsed times, in seconds."""

    each: list[float]
    whole: float
    """The time that the work takes on all the lanes together, from their common start."""


Work = Callable[[], None]
"""Queues something on each lane."""


class Stopwatch:
    """Times work on its lanes. It changes the current device, which `stopwatch` restores."""

    def __init__(self, context: Context, devices: Sequence[int], is_gated: bool) -> None:
        self._context = context
        self._call = context.gpu.call
        self._flag: Buffer | None = None
        if is_gated and context.devices.holds.are_in_force:
            # Pinning the flag could block on the held stream.
            self._give_up_the_gate("a stream is held")
        elif is_gated:
            self._flag = shared_page(context)
        self.lanes = [self._open_lane(device) for device in devices]
        self._lead, *self._others = self.lanes

    def visit(self, device: int) -> None:
        if self._context.device != device:
            self._context.use_device(device)

    def run(self, work: Work) -> None:
        """Run work with no gate, and wait for it."""
        work()
        self._wait()

    def time(self, work: Work, warm_up: Work | None = None) -> Times:
        """Time the work. The warm-up runs just before it, and is not timed.

        Several lanes each do the work twice, and `each` times only the first. Otherwise the slowest
        would finish with the links to itself.
        """
        lead = self._lead
        with self._gate():
            if warm_up:
                self._release_others(lead.meeting)
                warm_up()
                self._join_others()
            self._release_others(lead.start)
            for lane in self._others:
                self._record(lane, lane.start)
            work()
            for lane in self.lanes:
                self._record(lane, lane.stop)
            if self._others:
                work()
                self._join_others()
                self._record(lead, lead.meeting)
        self._wait()
        each = [self._seconds(lane.start, lane.stop) for lane in self.lanes]
        return Times(each, self._seconds(lead.start, lead.meeting) / 2 if self._others else each[0])

    def close(self) -> None:
        for lane in self.lanes:
            for event in (lane.start, lane.stop, lane.meeting):
                self._call("hipEventDestroy", event=event)
            self._call("hipStreamDestroy", stream=lane.stream)

    def _open_lane(self, device: int) -> Lane:
        self.visit(device)
        stream = self._call("hipStreamCreateWithFlags", flags=StreamFlag.NON_BLOCKING)
        return Lane(device, stream, *(self._call("hipEventCreate") for _ in range(3)))

    def _record(self, lane: Lane, event: int) -> None:
        self.visit(lane.device)
        self._call("hipEventRecord", event=event, stream=lane.stream)

    def _hold_until(self, lane: Lane, event: int) -> None:
        self.visit(lane.device)
        self._call("hipStreamWaitEvent", stream=lane.stream, event=event)

    def _release_others(self, event: int) -> None:
        self._record(self._lead, event)
        for lane in self._others:
            self._hold_until(lane, event)

    def _join_others(self) -> None:
        for lane in self._others:
            self._record(lane, lane.meeting)
            self._hold_until(self._lead, lane.meeting)

    def _wait(self) -> None:
        for lane in self.lanes:
            self._call("hipStreamSynchronize", stream=lane.stream)

    def _seconds(self, start: int, stop: int) -> float:
        milliseconds: float = self._call("hipEventElapsedTime", start=start, stop=stop)
        if not milliseconds > 0:
            raise CheckFailed("the device says that the work took no time")
        return milliseconds / 1000

    @contextmanager
    def _gate(self) -> Iterator[None]:
        context, device = self._context, self._lead.device
        self.visit(device)
        if self._flag:
            try:
                arch = launches.arch_of(context, device)
                context.devices.try_compiling_builtins(arch)
                context.devices.builtin(HOLD, device, arch)
            except Unsupported as reason:
                self._give_up_the_gate(str(reason))
        if not self._flag:
            yield
            return
        is_open = ctypes.c_uint32.from_address(self._flag.host_address)
        is_open.value = 0
        flag = access.device_pointer(context, self._flag)
        arguments = launches.words(flag, int(_GATE_SECONDS * 1000))
        deadline = time.monotonic() + _GATE_SECONDS
        try:
            launches.start(context, HOLD, device, 1, arguments, self._lead.stream)
            yield
        finally:
            is_open.value = 1
        if time.monotonic() >= deadline:
            self._give_up_the_gate("the runtime would not queue the work without running it")

    def _give_up_the_gate(self, reason: str) -> None:
        self._flag = None
        note = f"[the times include the host's, since there is no gate: {reason}]\n"
        if note not in self._context.case.output:
            self._context.case.output.append(note)


def shared_page(context: Context) -> Buffer:
    """This thread's page of mapped memory. The first word is the gate's, and the rest is free.

    It lasts until the case ends, since to free it would wait for all of the GPU's work.
    """
    if not (context in _PAGES and _PAGES[context].live):
        flags = HostMallocFlag.MAPPED | HostMallocFlag.PORTABLE
        with context.gpu.beside_captures():
            _PAGES[context] = make_call(context, "hipHostMalloc", size=4 * KiB, flags=flags)
    return _PAGES[context]


@contextmanager
def stopwatch(context: Context, devices: Sequence[int], is_gated: bool) -> Iterator[Stopwatch]:
    """A stopwatch with a lane on each of these devices, which may repeat.

    Work that keeps the host waiting cannot be gated.
    """
    home = context.device
    try:
        watch = Stopwatch(context, devices, is_gated)
        yield watch
        watch.close()
    finally:
        if context.device != home:
            context.use_device(home)
