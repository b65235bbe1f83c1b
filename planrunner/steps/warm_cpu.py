"""Starts a case's threads on the CPU that ran the last case.

Linux puts a new thread on an idle CPU, which must wake and has cold caches. That made a pinned
allocation take half as long again. Each thread gets all its CPUs back before it does anything.
"""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

if sys.platform == "linux":
    _current_cpu = ctypes.PyDLL(None).sched_getcpu

    def _confine() -> Callable[[], None] | None:
        try:
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, [_current_cpu()])
        except (OSError, ValueError):
            return None
        return partial(os.sched_setaffinity, 0, allowed)

else:

    def _confine() -> Callable[[], None] | None:
        return None


@contextmanager
def on_this_cpu() -> Iterator[Callable[[], None] | None]:
    """Gives what each thread started meanwhile must call first, if anything."""
    release = _confine()
    try:
        yield release
    finally:
        if release:
            release()
