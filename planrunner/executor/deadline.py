"""`--deadline`: the time by which a run must have its verdict, whatever the machine does."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field

from planrunner.core.units import Duration

_SECONDS_FOR_WORKERS_TO_DIE = 2.0


@dataclass(frozen=True, slots=True)
class Deadline:
    """A time limit that starts when created. With no `seconds` it is false and never passes."""

    seconds: float | None = None
    _started: float = field(default_factory=time.monotonic)

    def __bool__(self) -> bool:
        return self.seconds is not None

    def __str__(self) -> str:
        return f"--deadline {Duration(self.seconds or math.inf)}"

    @property
    def left(self) -> float:
        return (self.seconds or math.inf) - (time.monotonic() - self._started)

    @property
    def has_passed(self) -> bool:
        return self.left <= 0

    @property
    def patience(self) -> float:
        """How long a killed process may be waited for. One that is stuck in a driver never dies."""
        return max(self.left + _SECONDS_FOR_WORKERS_TO_DIE, 0.0)


NO_DEADLINE = Deadline()
