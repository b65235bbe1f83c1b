"""Turns Ctrl-C and SIGTERM into a request to stop, so that the reports are still written."""

from __future__ import annotations

import signal
from typing import Any

from planrunner.core.errors import ExitCode

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Interrupts:
    """A context manager. A second Ctrl-C stops at once; `planrunner report` can then finish."""

    def __init__(self) -> None:
        self.signal: signal.Signals | None = None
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
        if self.signal == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = self.signal or signal.Signals(number)
