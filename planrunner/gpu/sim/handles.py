"""Handles for streams, events, pools, modules and functions."""

from itertools import count
from typing import Generic, TypeVar

from planrunner.gpu.sim.status import HipError

T = TypeVar("T")

# One series for every kind, so that neither a stale handle nor a misplaced one is ever valid.
_numbers = count(0x5100_0000_0000, 0x40)


class Handles(Generic[T]):
    def __init__(self, kind: str, status_if_null: str, status_if_stale: str) -> None:
        self._kind = kind
        self._status_if_null = status_if_null
        self._status_if_stale = status_if_stale
        self.live: dict[int, T] = {}

    def add(self, item: T) -> int:
        handle = next(_numbers)
        self.live[handle] = item
        return handle

    def __getitem__(self, handle: int) -> T:
        if not handle:
            raise HipError(self._status_if_null, f"the {self._kind} is null")
        if handle not in self.live:
            raise HipError(self._status_if_stale, f"{handle:#x} is not a live {self._kind}")
        return self.live[handle]

    def remove(self, handle: int) -> T:
        item = self[handle]
        del self.live[handle]
        return item
