"""Synchronous copies that may return before their data has arrived.

Both vendors' copies within device memory do, and so do NVIDIA's from pageable memory. A plan's
later work on the null stream follows them. The runner's own reads and writes would overtake them.
"""

import time
from typing import NamedTuple

from planrunner.core.errors import CallFailed
from planrunner.engine.handles import Handle
from planrunner.engine.holds import Holds
from planrunner.engine.resources import Resources
from planrunner.gpu.protocol import Gpu
from planrunner.hip.bits import EventFlag

_PATIENCE_SECONDS = 1.0
"""While a stream is held, a copy still unfinished after this long is assumed to be behind it."""
_POLL_SECONDS = 0.001


class _Marker(NamedTuple):
    event: Handle
    deadline: float


class LateCopies:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._latest: dict[int, _Marker] = {}
        """The latest copy on each device.

        The null stream keeps order, so waiting for it covers all.
        """

    def note(self, gpu: Gpu, device: int) -> None:
        """Record a copy that may still be running. Its device must be the current one."""
        if (marker := self._latest.get(device)) and marker.event.live:
            event = marker.event
        else:
            value = gpu.call("hipEventCreateWithFlags", flags=EventFlag.DISABLE_TIMING)
            event = Handle("event", value, device)
            self._resources.own(event, lambda at: gpu.call("hipEventDestroy", event=at))
        gpu.call("hipEventRecord", event=event.value, stream=0)
        self._latest[device] = _Marker(event, time.monotonic() + _PATIENCE_SECONDS)

    def wait(self, gpu: Gpu, holds: Holds) -> None:
        for event, deadline in [
            marker for marker in self._latest.copy().values() if marker[0].live
        ]:
            with holds.copy_engine() as nothing_is_held:
                if nothing_is_held:
                    gpu.call("hipEventSynchronize", event=event.value)
                    continue
            while time.monotonic() < deadline and not _has_happened(gpu, event):
                time.sleep(_POLL_SECONDS)


def _has_happened(gpu: Gpu, event: Handle) -> bool:
    try:
        gpu.call("hipEventQuery", event=event.value)
    except CallFailed as failure:
        if failure.status != "hipErrorNotReady":
            raise
        return False
    return True
