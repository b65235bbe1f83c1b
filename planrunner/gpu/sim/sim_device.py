"""One simulated GPU: its streams, its peers and how much of its memory is taken."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from planrunner.core.machine import Device
from planrunner.core.units import KiB, MiB, format_bytes
from planrunner.gpu.sim.status import OUT_OF_MEMORY, HipError
from planrunner.gpu.sim.work import Action, Health, Work
from planrunner.hip.bits import StreamFlag
from planrunner.host.pages import round_up

_PAGE = 4 * KiB
_LARGE_PAGE = 2 * MiB


@dataclass(eq=False, slots=True)
class Stream:
    sim_device: SimDevice
    flags: int = 0
    last: Work | None = None

    @property
    def blocking(self) -> bool:
        return not self.flags & StreamFlag.NON_BLOCKING


class SimDevice:
    def __init__(self, index: int, device: Device) -> None:
        self.index = index
        self.device = device
        self.free_bytes = device.total_bytes
        self.peers: set[SimDevice] = set()
        self.health = Health()
        self.null_stream = Stream(self)
        # A destroyed stream stays here until its work is done.
        self._latest: dict[Stream, Work] = {}

    def take_memory(self, size: int) -> None:
        self.health.check()
        if _footprint(size) > self.free_bytes:
            raise HipError(
                OUT_OF_MEMORY,
                f"GPU {self.index} has {format_bytes(self.free_bytes)} free, "
                f"not {format_bytes(size)}",
            )
        self.free_bytes -= _footprint(size)

    def return_memory(self, size: int) -> None:
        self.free_bytes += _footprint(size)

    def submit(self, stream: Stream, action: Action, clock: int, after: Iterable[Work]) -> Work:
        self.health.check()
        work = Work(action, self.health, [*after, *self.predecessors(stream)], clock)
        stream.last = self._latest[stream] = work
        return work

    def predecessors(self, stream: Stream) -> list[Work]:
        """What new work would wait for. The null stream and the blocking ones take turns."""
        if stream is self.null_stream:
            others = [other for other in self.busy_streams() if other.blocking]
        else:
            others = [self.null_stream] if stream.blocking else []
        return [each.last for each in (stream, *others) if each.last]

    def busy_streams(self) -> dict[Stream, Work]:
        """Each stream that has work to do, with the last of that work."""
        self._latest = {stream: work for stream, work in self._latest.items() if not work.done}
        return self._latest


def _footprint(size: int) -> int:
    return round_up(size, _LARGE_PAGE if size > _LARGE_PAGE else _PAGE)
