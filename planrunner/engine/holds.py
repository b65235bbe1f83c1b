"""Tracks held streams, so that the runner's own copies never queue behind one.

A GPU has few copy engines, and each takes its copies in order. So one copy that waits for a held
stream stops every later one, from whatever stream.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition


class Hold:
    """The word of pinned memory that a spinning kernel watches."""

    def __init__(self, address: int) -> None:
        self._released = ctypes.c_uint32.from_address(address)

    def release(self) -> None:
        self._released.value = 1

    def __repr__(self) -> str:
        return "<hold>"


class Holds:
    """The active holds on all GPUs, since an event can make one GPU's stream wait for another's."""

    def __init__(self) -> None:
        self._in_force: set[Hold] = set()
        self._copies_under_way = 0
        self._changed = Condition()

    @property
    def are_in_force(self) -> bool:
        return bool(self._in_force)

    def begin(self, hold: Hold) -> None:
        """Register a hold before its kernel is launched, and wait for other threads' copies."""
        with self._changed:
            self._in_force.add(hold)
            self._changed.wait_for(lambda: not self._copies_under_way)

    def end(self, hold: Hold) -> None:
        """Release a hold. Only the first call touches its memory, which may be freed afterwards."""
        with self._changed:
            if hold in self._in_force:
                self._in_force.remove(hold)
                hold.release()

    @contextmanager
    def copy_engine(self) -> Iterator[bool]:
        """Yield whether a copy is safe. If it is, no hold begins until the block ends."""
        with self._changed:
            is_safe = not self._in_force
            self._copies_under_way += is_safe
        try:
            yield is_safe
        finally:
            with self._changed:
                self._copies_under_way -= is_safe
                self._changed.notify_all()
