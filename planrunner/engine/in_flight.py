"""Tracks pageable memory that asynchronous work may still be using.

A runtime waits before it frees its own memory, but nothing would stop us from unmapping ours during
a copy.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

from planrunner.engine.handles import Allocation
from planrunner.engine.resources import Resources


class _Use(NamedTuple):
    allocation: Allocation
    device: int
    stream: Hashable


class InFlight:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._lock = Lock()
        self._generations: dict[_Use, object] = {}
        """Each queuing is a new generation, so that a wait that began before it does not end it."""

    def note_queued(self, allocation: Allocation, device: int, stream: Hashable) -> None:
        """Call this after work that uses the memory has been queued on the stream."""
        if allocation.kind == "pageable":
            with self._lock:
                self._generations[_Use(allocation, device, stream)] = object()

    @contextmanager
    def synchronising(self, device: int, stream: Hashable = None) -> Iterator[None]:
        """Wrap a wait for one stream or a whole GPU, and then mark the memory they used as idle."""
        with self._lock:
            due = [
                (use, generation)
                for use, generation in self._generations.items()
                if use.device == device and stream in (None, use.stream)
            ]
        yield
        with self._lock:
            for use, generation in due:
                if self._generations.get(use) is generation:
                    del self._generations[use]
        for allocation in {use.allocation for use, _ in due if use.allocation.released}:
            self.free_when_idle(allocation)

    def free_when_idle(self, allocation: Allocation) -> None:
        with self._lock:
            if all(use.allocation is not allocation for use in self._generations):
                self._resources.release(allocation)
