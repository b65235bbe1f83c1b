"""Shows a fleet as it goes: a line for each node that ends, above a bar or between heartbeats."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from planrunner.core.errors import ExitCode
from planrunner.core.records import MissingRun
from planrunner.core.text import shorten
from planrunner.fleet.results import Result
from planrunner.reports.analysis.tally import Tally, outcome_of
from planrunner.reports.screen import STYLES, Screen
from planrunner.reports.wording import duration

if TYPE_CHECKING:
    from rich.progress import Progress

_HEARTBEAT_S = 30.0


class FleetProgress:
    def __init__(self, screen: Screen, nodes: int, bar: Progress | None) -> None:
        self._screen = screen
        self._nodes = nodes
        self._bar = bar
        self._ended: Counter[str] = Counter()
        self._started = self._last_shown = monotonic()

    def node(self, name: str, result: Result) -> None:
        outcome, text = _describe(result)
        self._ended["lost" if outcome == "lost" else "done"] += 1
        style = STYLES.get(outcome, STYLES["error"])
        self._screen.line((f"{outcome:<8}", style), f"{name}: {shorten(text, 300)}")

    def warn(self, text: str) -> None:
        self._screen.line(("NOTE: ", STYLES["note"]), text)

    def tick(self, running: int) -> None:
        ended = self._ended.total()
        counts = {**self._ended, "running": running, "waiting": self._nodes - ended - running}
        status = ", ".join(f"{number:,} {word}" for word, number in counts.items() if number)
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=ended, description=status)
            with self._screen.tolerant():
                self._bar.refresh()
        elif monotonic() - self._last_shown >= _HEARTBEAT_S:
            self._last_shown = monotonic()
            self._screen.line(f"... after {duration(monotonic() - self._started)}: {status}")


@contextmanager
def open_progress(screen: Screen, nodes: int) -> Iterator[FleetProgress]:
    if not screen.is_terminal or os.environ.get("CI", "").lower() not in ("", "0", "false"):
        yield FleetProgress(screen, nodes, None)
        return
    from rich import progress

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("nodes: {task.description}", markup=False),
        console=screen.console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=nodes)
    with screen.tolerant():
        bar.start()
        screen.console.show_cursor(True)
    try:
        yield FleetProgress(screen, nodes, bar)
    finally:
        with screen.tolerant():
            bar.stop()


def _describe(result: Result) -> tuple[str, str]:
    if isinstance(result, MissingRun):
        return "lost", result.reason
    tally = Tally(map(outcome_of, result.cases))
    if result.end and result.end.stopped and not tally.bad:
        return "lost", result.end.stopped
    is_well = result.end and result.end.exit_code == ExitCode.OK
    return ("passed" if is_well else tally.headline), str(tally)
