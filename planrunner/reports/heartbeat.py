"""Signs of life from long work: a bar on a terminal, and a line now and then anywhere else.

Neither starts a thread, because the runner forks.
"""

from __future__ import annotations

import os

from planrunner.reports.screen import Screen
from planrunner.reports.wording import duration


def start_pulse(screen: Screen, total: int | None) -> Heartbeat:
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return (_Bar if screen.is_terminal and not in_ci else Heartbeat)(screen, total)


class Heartbeat:
    _interval_s = 30.0

    def __init__(self, screen: Screen, total: int | None) -> None:
        self._screen = screen
        self._total = total
        self._last_shown = 0.0

    def beat(self, elapsed_s: float, done: int, status: object) -> None:
        """Show progress if it is due. `status` is formatted only then, so calls are cheap."""
        if elapsed_s - self._last_shown >= self._interval_s:
            self._last_shown = elapsed_s
            self._show(elapsed_s, done, str(status))

    def stop(self) -> None:
        """Clear the display. Plain lines leave nothing to clear."""

    def _show(self, elapsed_s: float, done: int, status: str) -> None:
        total = "" if self._total is None else f" of {self._total:,}"
        self._screen.line(f"... {done:,}{total} done after {duration(elapsed_s)}: {status}")


class _Bar(Heartbeat):
    _interval_s = 0.1

    def __init__(self, screen: Screen, total: int | None) -> None:
        from rich import progress

        super().__init__(screen, total)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=screen.console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=total)
        with screen.tolerant():
            self._bar.start()
            # A runner that is killed could not bring a hidden cursor back.
            screen.console.show_cursor(True)

    def stop(self) -> None:
        with self._screen.tolerant():
            self._bar.stop()

    def _show(self, elapsed_s: float, done: int, status: str) -> None:
        self._bar.update(self._task, completed=done, description=status)
        with self._screen.tolerant():
            self._bar.refresh()
