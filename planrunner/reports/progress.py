"""Shows a run as it goes: a heading, failures as they happen, and a line for each test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TextIO

from planrunner.core.records import CaseRecord, Run, RunHeader
from planrunner.core.text import count, shorten
from planrunner.reports.analysis.banners import header_banners
from planrunner.reports.analysis.facts import outline
from planrunner.reports.analysis.gpus import gpus_in, with_gpus
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import Realism, aside
from planrunner.reports.analysis.tally import ERROR, FAILED, FLAKY, OUTCOMES, Tally, outcome_of
from planrunner.reports.heartbeat import start_pulse
from planrunner.reports.screen import STYLES, Screen
from planrunner.reports.wording import duration, first_line

_MOST_ANNOUNCED = 10
_SETTLED_S = 2.0
"""Under `--jobs` tests overlap, so one counts as over only when it has been quiet this long."""
_LONG_RUN_S = 15.0
"""After this long the banners are shown at once, and not only in the summary."""


@contextmanager
def open_progress(
    header: RunHeader, stream: TextIO, clock: Callable[[], float] = monotonic
) -> Iterator[Progress]:
    screen = Screen(stream)
    shard = ", shard {}/{}".format(*header.shard) if header.shard else ""
    soak = f"; more rounds follow, up to {duration(header.soak_s)}" if header.soak_s else ""
    seed = "" if header.shuffle is None else f", --shuffle {header.shuffle}"
    screen.prose(
        (f"{count(header.planned, 'case')} on {header.host or header.machine.hostname}", "bold"),
        (aside(Realism.of_run(header).remark), STYLES["simulated"]),
        f": {outline(header.machine)}; backend {header.backend}{shard}{seed}{soak}",
    )
    progress = Progress(header, screen, clock)
    try:
        yield progress
    finally:
        progress.close()


class Progress:
    def __init__(self, header: RunHeader, screen: Screen, clock: Callable[[], float]) -> None:
        self._planned = header.planned
        self._host = Host(header.host, [Run(header, (), None)])
        self._screen = screen
        self._clock = clock
        self._started = clock()
        self._heartbeat = start_pulse(screen, None if header.soak_s else header.planned)
        self._is_interleaved = bool(header.soak_s) or header.shuffle is not None
        """If tests are interleaved, none is over until the run is."""
        self._banners = header_banners(header)
        self._done = 0
        self._tally = Tally()
        self._current = ""
        self._unreported: dict[str, Tally] = {}
        self._left_at: dict[str, float] = {}

    def case(self, record: CaseRecord) -> None:
        test, outcome, now = record.test, outcome_of(record), self._clock()
        if test != self._current:
            self._left_at[self._current] = now
            self._current = test
            self._unreported.setdefault(test, Tally())
        self._unreported[test][outcome] += 1
        self._tally[outcome] += 1
        self._done += record.is_planned
        if outcome in (FAILED, ERROR, FLAKY):
            self._announce(record, OUTCOMES[outcome])
        self._heartbeat.beat(now - self._started, self._done, self._tally)

    def tick(self) -> None:
        now = self._clock()
        if self._banners and now - self._started >= _LONG_RUN_S:
            self._screen.banners(self._banners)
            self._banners = []
        for test in [] if self._is_interleaved else list(self._unreported):
            if test != self._current and now - self._left_at[test] >= _SETTLED_S:
                self._report(test)
        self._heartbeat.beat(now - self._started, self._done, self._tally)

    def close(self) -> None:
        self._heartbeat.stop()
        for test in list(self._unreported):
            was_in_hand = self._is_interleaved or test == self._current
            self._report(test, cut_short=was_in_hand and self._done < self._planned)

    def _announce(self, record: CaseRecord, outcome: str) -> None:
        announced = self._tally.bad + self._tally[FLAKY]
        if announced <= _MOST_ANNOUNCED:
            message = first_line(record.attempts[0].message if record.flaky else record.message)
            label = (f"{outcome.upper():<8}", STYLES[outcome])
            name = with_gpus(record.name, gpus_in(record, self._host))
            self._screen.prose(label, f"{name}: {shorten(message, 200)}")
        elif announced == _MOST_ANNOUNCED + 1:
            self._screen.line("... further failures are counted here, and listed in the reports")

    def _report(self, test: str, cut_short: bool = False) -> None:
        tally = self._unreported.pop(test)
        state = "stopped" if cut_short and not tally.bad else tally.headline
        self._screen.line((f"{state:<8}", STYLES[state]), f"{test}: {tally}")
