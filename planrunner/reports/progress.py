"""Shows a run as it goes: a bar on a terminal, plain lines anywhere else.

Neither starts a thread, because the runner forks.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from time import monotonic
from typing import TextIO

from planrunner.core.records import CaseRecord, RunHeader
from planrunner.core.text import count, shorten
from planrunner.reports.analysis.facts import outline, simulation_warning
from planrunner.reports.analysis.tally import ERROR, FAILED, FLAKY, OUTCOMES, Tally, outcome_of
from planrunner.reports.screen import STYLES, Screen
from planrunner.reports.wording import duration, first_line

_MOST_ANNOUNCED = 10
_HEARTBEAT_S = 30.0
_SETTLED_S = 2.0
"""Under `--jobs` tests overlap, so one counts as over only when it has been quiet this long."""
_REDRAW_S = 0.1


def open_progress(
    header: RunHeader, stream: TextIO, clock: Callable[[], float] = monotonic
) -> Progress:
    screen = Screen(stream)
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return (_Bar if screen.is_terminal and not in_ci else Progress)(header, screen, clock)


class Progress:
    """A heading, failures as they happen, a line for each test, and a heartbeat."""

    def __init__(self, header: RunHeader, screen: Screen, clock: Callable[[], float]) -> None:
        self._header = header
        self._screen = screen
        self._clock = clock
        self._started = self._last_shown = clock()
        self._tally = Tally()
        self._current = ""
        self._unreported: dict[str, Tally] = {}
        self._left_at: dict[str, float] = {}

    def __enter__(self) -> Progress:
        header, machine = self._header, self._header.machine
        shard = ", shard {}/{}".format(*header.shard) if header.shard else ""
        self._screen.line(
            (f"{count(header.planned, 'case')} on {header.host or machine.hostname}", "bold"),
            f": {outline(machine)}; backend {header.backend}{shard}",
        )
        if header.simulated:
            self._screen.line((f"SIMULATED: {simulation_warning(header)}", STYLES["simulated"]))
        for note in header.notes:
            self._screen.line(("NOTE: ", STYLES["note"]), note)
        return self

    def __exit__(self, *_: object) -> None:
        for test in list(self._unreported):
            self._report(test)

    def case(self, record: CaseRecord) -> None:
        test, outcome = record.test, outcome_of(record)
        if test != self._current:
            self._left_at[self._current] = self._clock()
            self._current = test
            self._unreported.setdefault(test, Tally())
        self._unreported[test][outcome] += 1
        self._tally[outcome] += 1
        if outcome in (FAILED, ERROR, FLAKY):
            self._announce(record, OUTCOMES[outcome])

    def tick(self) -> None:
        now = self._clock()
        for test in list(self._unreported):
            if test != self._current and now - self._left_at[test] >= _SETTLED_S:
                self._report(test)
        self._show_life(now)

    def _show_life(self, now: float) -> None:
        if now - self._last_shown >= _HEARTBEAT_S:
            self._last_shown = now
            done = f"{self._tally.total():,} of {self._header.planned:,} done"
            self._screen.line(f"... {done} after {duration(now - self._started)}: {self._tally}")

    def _announce(self, record: CaseRecord, outcome: str) -> None:
        announced = self._tally.bad + self._tally[FLAKY]
        if announced <= _MOST_ANNOUNCED:
            message = first_line(record.attempts[0].message if record.flaky else record.message)
            label = (f"{outcome.upper():<8}", STYLES[outcome])
            self._screen.line(label, f"{record.name}: {shorten(message, 200)}")
        elif announced == _MOST_ANNOUNCED + 1:
            self._screen.line("... further failures are counted here, and listed in the reports")

    def _report(self, test: str) -> None:
        tally = self._unreported.pop(test)
        self._screen.line((f"{tally.headline:<8}", STYLES[tally.headline]), f"{test}: {tally}")


class _Bar(Progress):
    """The same lines, above a bar that stands in for the heartbeat."""

    def __enter__(self) -> Progress:
        from rich import progress

        super().__enter__()
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=self._screen.console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=self._header.planned)
        with self._screen.tolerant():
            self._bar.start()
            # A runner that is killed could not bring a hidden cursor back.
            self._screen.console.show_cursor(True)
        return self

    def __exit__(self, *_: object) -> None:
        with self._screen.tolerant():
            self._bar.stop()
        super().__exit__()

    def case(self, record: CaseRecord) -> None:
        super().case(record)
        self._show_life(self._clock())

    def _show_life(self, now: float) -> None:
        if now - self._last_shown >= _REDRAW_S:
            self._last_shown = now
            self._bar.update(
                self._task, completed=self._tally.total(), description=str(self._tally)
            )
            with self._screen.tolerant():
                self._bar.refresh()
