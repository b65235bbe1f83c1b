"""Which of its test's steps a case has run, in memory that outlasts a crash."""

import mmap

from planrunner.core import limits
from planrunner.core.records import StepMark

_FLAGS = (StepMark.NATIVE, StepMark.RAN, StepMark.IF_FALSE)
"""Each step has a byte per flag, so threads need no lock. The first flag set is its mark."""
_NATIVE, _RAN, _IF_FALSE = range(_WIDTH := len(_FLAGS))


class StepLog:
    SIZE = _WIDTH * (limits.STEPS_PER_TEST + 1)
    """A test's `suite` counts as one extra step."""

    def __init__(self, memory: mmap.mmap, start: int) -> None:
        self._memory = memory
        self._start = start

    def clear(self, steps: int) -> None:
        self._memory[self._start : self._start + _WIDTH * steps] = bytes(_WIDTH * steps)

    def ran(self, step: int) -> None:
        self._memory[self._start + _WIDTH * step + _RAN] = 1

    def ran_natively(self, step: int) -> None:
        self._memory[self._start + _WIDTH * step + _NATIVE] = 1

    def passed_over(self, step: int) -> None:
        self._memory[self._start + _WIDTH * step + _IF_FALSE] = 1

    def absorb(self, other: "StepLog", steps: int) -> None:
        """Add what a spawned process ran."""
        for offset, flag in enumerate(other._flags(steps)):
            if flag:
                self._memory[self._start + offset] = 1

    def marks(self, steps: int) -> str:
        """A `StepMark` for each step."""
        flags = self._flags(steps)
        firsts = (flags[at : at + _WIDTH].find(1) for at in range(0, len(flags), _WIDTH))
        return "".join(StepMark.NOT_REACHED if first < 0 else _FLAGS[first] for first in firsts)

    def _flags(self, steps: int) -> bytes:
        return self._memory[self._start : self._start + _WIDTH * steps]
