"""Host callbacks. They run on the runtime's threads, so they make no HIP call."""

from __future__ import annotations

import ctypes
import itertools
import time
from collections.abc import Iterator
from threading import Condition

from planrunner.engine.handles import Buffer, Handle
from planrunner.hip.statuses import status_name

_callbacks: dict[int, Callback] = {}
"""Callbacks by user data. Numbers are never reused, so a call after its case finds nothing."""
_numbers = itertools.count(1)


def _run(number: int | None, status: int | None = None) -> None:
    if callback := _callbacks.get(number or 0):
        callback.run(status)


# These live as long as the process, and so outlive every stream and graph.
_HOST_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_run)
_STREAM_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(
    lambda _, status, number: _run(number, status)
)


class Callback(Handle):
    """A host callback that records its runs. `turns` numbers the runs of all a case's callbacks."""

    exposed = ("calls", "order", "statuses")
    host_function = ctypes.cast(_HOST_FUNCTION, ctypes.c_void_p).value
    stream_callback = ctypes.cast(_STREAM_CALLBACK, ctypes.c_void_p).value

    def __init__(self, turns: Iterator[int], seconds: float, buffers: list[Buffer]) -> None:
        super().__init__("callback", next(_numbers))
        self.buffers = buffers
        """None, or the target and the source of its copy."""
        self._turns = turns
        self._seconds = seconds
        self._runs: list[tuple[int, int | None]] = []
        self._ran = Condition()
        _callbacks[self.value] = self

    def run(self, status: int | None) -> None:
        time.sleep(self._seconds)
        with self._ran:
            if self.buffers and not self.released:
                dst, src = self.buffers
                ctypes.memmove(dst.host_address, src.host_address, src.size)
            self._runs.append((next(self._turns), status))
            self._ran.notify_all()

    def retire(self) -> None:
        with self._ran:
            self.released = True
            del _callbacks[self.value]

    def wait_for(self, calls: int, seconds: float) -> None:
        with self._ran:
            self._ran.wait_for(lambda: self.calls >= calls, seconds)

    @property
    def calls(self) -> int:
        return len(self._runs)

    @property
    def order(self) -> list[int]:
        return [turn for turn, _ in list(self._runs)]

    @property
    def statuses(self) -> list[str]:
        given = [status for _, status in list(self._runs) if status is not None]
        return [status_name(status) if status else "success" for status in given]

    def __repr__(self) -> str:
        return "<callback>"
