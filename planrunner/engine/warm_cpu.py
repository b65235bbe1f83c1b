"""Starts a case's lone thread on the CPU that ran the last case.

Linux puts a new thread on an idle CPU, which must wake and has cold caches. That made a pinned
allocation take half as long again. The thread gets all its CPUs back before it does anything.
It is not for threads that should race: begun on one CPU, they tend to stay there and take turns.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import partial

if sys.platform == "linux":
    _current_cpu = ctypes.PyDLL(None).sched_getcpu

    def stay_on_this_cpu() -> Callable[[], None] | None:
        """Pin this thread to its CPU, and return the function that undoes that.

        This thread and every thread that it starts must call it.
        """
        try:
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, [_current_cpu()])
        except (OSError, ValueError):
            return None
        return partial(os.sched_setaffinity, 0, allowed)

else:

    def stay_on_this_cpu() -> Callable[[], None] | None:
        return None
