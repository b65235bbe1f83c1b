"""Shows a fleet as it goes: a line for each node that ends, above a bar or between heartbeats."""

from __future__ import annotations

from collections import Counter
from time import monotonic

from planrunner.core.errors import ExitCode
from planrunner.core.records import MissingRun, Result
from planrunner.core.text import shorten
from planrunner.reports.analysis.banners import Banner
from planrunner.reports.analysis.tally import Tally, outcome_of, outcome_word
from planrunner.reports.heartbeat import start_pulse
from planrunner.reports.screen import STYLES, Screen


class FleetProgress:
    def __init__(self, screen: Screen, nodes: int) -> None:
        self._screen = screen
        self._nodes = nodes
        self._ended: Counter[str] = Counter()

    def __enter__(self) -> FleetProgress:
        self._started = monotonic()
        self._heartbeat = start_pulse(self._screen, self._nodes)
        return self

    def __exit__(self, *_: object) -> None:
        self._heartbeat.stop()

    def node(self, name: str, result: Result) -> None:
        outcome, text = _describe(result)
        self._ended[outcome] += 1
        self._screen.line((f"{outcome:<8}", STYLES[outcome]), f"{name}: {shorten(text, 300)}")

    def warn(self, text: str) -> None:
        self._screen.banners([Banner("note", text)])

    def tick(self, running: int) -> None:
        ended = self._ended.total()
        counts = {**self._ended, "running": running, "waiting": self._nodes - ended - running}
        status = ", ".join(f"{n:,} {outcome_word(word, n)}" for word, n in counts.items() if n)
        self._heartbeat.beat(monotonic() - self._started, ended, status)


def _describe(result: Result) -> tuple[str, str]:
    if isinstance(result, MissingRun):
        return "lost", result.reason
    tally = Tally(map(outcome_of, result.cases))
    if result.end and result.end.stopped and not tally.bad:
        return "lost", result.end.stopped
    is_well = result.end and result.end.exit_code == ExitCode.OK
    return ("passed" if is_well else tally.headline), str(tally)
