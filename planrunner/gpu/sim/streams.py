"""Calls about streams and events, and every explicit synchronise."""

from collections.abc import Sequence
from dataclasses import dataclass

from planrunner.core.machine import Device
from planrunner.gpu.sim.device_memory import DeviceMemoryCalls
from planrunner.gpu.sim.handles import Handles
from planrunner.gpu.sim.sim_device import SimDevice, Stream
from planrunner.gpu.sim.state import hip_call
from planrunner.gpu.sim.status import (
    DESTROYED,
    INVALID_HANDLE,
    INVALID_VALUE,
    NOT_READY,
    HipError,
    check_at_most_one,
    check_known,
)
from planrunner.gpu.sim.work import Work
from planrunner.hip.bits import EventFlag, StreamFlag
from planrunner.host.protocol import Host

_FENCES = EventFlag.DISABLE_SYSTEM_FENCE | EventFlag.RELEASE_TO_DEVICE | EventFlag.RELEASE_TO_SYSTEM


@dataclass(slots=True)
class Event:
    sim_device: SimDevice
    flags: int
    recorded: Work | None = None

    @property
    def goals(self) -> list[Work]:
        """The work to wait for. An event that was never recorded has none."""
        return [self.recorded] if self.recorded else []


class StreamCalls(DeviceMemoryCalls):
    def __init__(self, host: Host, gpus: Sequence[Device]) -> None:
        super().__init__(host, gpus)
        self._events = Handles[Event]("event", INVALID_HANDLE, DESTROYED)

    @hip_call
    def device_synchronize(self) -> None:
        sim_device = self._current_sim_device()
        self._drain(sim_device)
        self._release_spare_memory(sim_device)

    @hip_call
    def stream_create(self, flags: int) -> int:
        check_known(flags, StreamFlag)
        return self._streams.add(Stream(self._current_sim_device(), flags))

    @hip_call
    def stream_create_with_priority(self, flags: int, priority: int) -> int:
        """The priority has no effect, since simulated streams share nothing."""
        check_known(flags, StreamFlag)
        return self._streams.add(Stream(self._current_sim_device(), flags))

    @hip_call
    def stream_destroy(self, stream: int) -> None:
        """Destroy a stream without waiting for it, as HIP may. Its work goes on."""
        self._streams.remove(stream)

    @hip_call
    def stream_synchronize(self, stream: int) -> None:
        queue = self._stream(stream)
        self._synchronise(queue.sim_device, _goals(queue))

    @hip_call
    def stream_query(self, stream: int) -> None:
        queue = self._stream(stream)
        self._query(queue.sim_device, _goals(queue))

    @hip_call
    def stream_get_flags(self, stream: int) -> int:
        if not stream:
            raise HipError(INVALID_VALUE, "the null stream has no flags")
        return self._streams[stream].flags

    @hip_call
    def stream_wait_event(self, stream: int, event: int) -> None:
        self._submit(self._stream(stream), after=self._events[event].goals)

    @hip_call
    def event_create(self, flags: int) -> int:
        check_known(flags, EventFlag)
        check_at_most_one(flags, _FENCES)
        if flags & EventFlag.INTERPROCESS and not flags & EventFlag.DISABLE_TIMING:
            raise HipError(INVALID_VALUE, "an interprocess event must disable timing")
        return self._events.add(Event(self._current_sim_device(), flags))

    @hip_call
    def event_record(self, event: int, stream: int) -> None:
        mark, queue = self._events[event], self._stream(stream)
        if mark.sim_device is not queue.sim_device:
            raise HipError(INVALID_HANDLE, "the event and the stream are on different GPUs")
        mark.recorded = self._submit(queue)

    @hip_call
    def event_query(self, event: int) -> None:
        mark = self._events[event]
        self._query(mark.sim_device, mark.goals)

    @hip_call
    def event_synchronize(self, event: int) -> None:
        mark = self._events[event]
        self._synchronise(mark.sim_device, mark.goals)

    @hip_call
    def event_destroy(self, event: int) -> None:
        self._events.remove(event)

    @hip_call
    def event_elapsed_time(self, start: int, stop: int) -> float:
        """The time by the simulated clock, which counts the GPU's work and not the host's."""
        first, second = self._events[start], self._events[stop]
        if first.sim_device is not second.sim_device:
            raise HipError(INVALID_HANDLE, "the events are on different GPUs")
        if (first.flags | second.flags) & EventFlag.DISABLE_TIMING:
            raise HipError(INVALID_HANDLE, "an event has timing disabled")
        if not first.recorded or not second.recorded:
            raise HipError(INVALID_HANDLE, "an event was never recorded")
        if not first.recorded.done or not second.recorded.done:
            raise HipError(NOT_READY, "nothing has waited for the events")
        return (second.recorded.clock - first.recorded.clock) / 1e6

    def _synchronise(self, sim_device: SimDevice, goals: Sequence[Work]) -> None:
        self._wait(goals)
        sim_device.health.check()
        self._release_spare_memory(sim_device)

    def _query(self, sim_device: SimDevice, goals: Sequence[Work]) -> None:
        sim_device.health.check()
        if not self._poll(goals):
            raise HipError(NOT_READY)


def _goals(stream: Stream) -> list[Work]:
    """The work that a stream must finish. For the null stream, the blocking streams' too."""
    if stream is stream.sim_device.null_stream:
        return stream.sim_device.predecessors(stream)
    return [stream.last] if stream.last else []
