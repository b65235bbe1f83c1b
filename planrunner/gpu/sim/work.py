"""Work that has been submitted to a GPU, and the order in which it may run."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter

from planrunner.gpu.sim.status import HipError

Action = Callable[[float], "int | None"]
"""Does the work and gives its cost in simulated nanoseconds, or None if it is still busy.

Its argument is when it began in real time, had the GPU been running all along.
"""

_serials = count()


def marker(began: float) -> int:
    """The action of work that only marks a place in a stream."""
    return 0


@dataclass(slots=True)
class Health:
    """A GPU's first failure. It is sticky: nothing runs there afterwards."""

    failure: HipError | None = None

    def check(self) -> None:
        if self.failure:
            raise HipError(self.failure.status, self.failure.detail)


@dataclass(eq=False, slots=True)
class Work:
    action: Action
    health: Health
    after: list[Work]
    clock: int
    """Simulated nanoseconds: when it was submitted, and once it is done, when it ended."""
    real_time: float = field(default_factory=time.monotonic)
    """The same by the real clock, where only a spinning kernel takes any time."""
    spins: bool = False
    done: bool = False
    serial: int = field(default_factory=_serials.__next__)

    def advance(self) -> bool:
        """Run this and whatever it waits for, as far as they can go. True if it is done."""
        for work in sorted(self.backlog(), key=attrgetter("serial")):
            if all(earlier.done for earlier in work.after):
                work._attempt()
        return self.done

    def backlog(self) -> set[Work]:
        """This and everything before it that has not run yet."""
        found: set[Work] = set()
        unseen = [self]
        while unseen:
            work = unseen.pop()
            if not work.done and work not in found:
                found.add(work)
                unseen += work.after
        return found

    def _attempt(self) -> None:
        began = max(work.real_time for work in (self, *self.after))
        cost = self._run(began)
        if cost is None:
            return
        self.clock = max(work.clock for work in (self, *self.after)) + cost
        self.real_time = began + cost / 1e9 if self.spins else began
        # Letting go of both frees the buffers and the chain of earlier work.
        self.action, self.after, self.done = marker, [], True

    def _run(self, began: float) -> int | None:
        if self.health.failure:
            return 0
        try:
            return self.action(began)
        except HipError as failure:
            self.health.failure = failure
            return 0


def advance_all(goals: Iterable[Work]) -> bool:
    """Run work newest first: of the orders that hardware allows, this exposes a missing wait."""
    newest_first = sorted(goals, key=attrgetter("serial"), reverse=True)
    finished = [goal.advance() for goal in newest_first]
    return all(finished)
