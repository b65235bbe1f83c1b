"""Turns Ctrl-C and SIGTERM into a request to stop, so that the reports are still written."""

from __future__ import annotations

import signal
import time
from typing import Any

from planrunner.core.errors import ExitCode

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_SECONDS_OF_ECHO = 1.0
"""Repeats within this time are ignored: `timeout` forwards a signal that our group already got."""


class Interrupts:
    """A context manager. A second Ctrl-C stops at once; `planrunner report` can then finish."""

    def __init__(self) -> None:
        self.signal: signal.Signals | None = None
        self._noted_at = 0.0
        self._previous: dict[int, Any] = {}

    def __bool__(self) -> bool:
        return self.signal is not None

    @property
    def exit_code(self) -> ExitCode:
        by_hand = self.signal and self.signal.name in ("SIGINT", "SIGBREAK")
        return ExitCode.INTERRUPTED if by_hand else ExitCode.TERMINATED

    def __enter__(self) -> Interrupts:
        for number in (each for each in signal.Signals if each.name in _SIGNALS):
            under_nohup = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                self._previous[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, _frame: object) -> None:
        if self.signal is None:
            self.signal, self._noted_at = signal.Signals(number), time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._noted_at > _SECONDS_OF_ECHO:
            raise KeyboardInterrupt
