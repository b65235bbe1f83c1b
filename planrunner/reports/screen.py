"""Lines of text for a terminal, a pipe or a CI log."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from planrunner.core.text import one_line

if TYPE_CHECKING:
    from rich.console import Console

    from planrunner.reports.analysis.banners import Banner

_MOST_ROWS = 20

Span = str | tuple[str, str]
"""Text, or text and its style in rich's terms."""

STYLES = {
    "failed": "bold red",
    "error": "bold magenta",
    "flaky": "yellow",
    "passed": "green",
    "xfailed": "cyan",
    "skipped": "dim",
    "odd": "yellow",
    "stopped": "yellow",
    "lost": "bold magenta",
    "simulated": "bold yellow",
    "incomplete": "bold red",
    "note": "cyan",
}


def captions(*names: str) -> list[Span]:
    return [(name, "dim") for name in names]


class Screen:
    """Nothing written here can steer the terminal, break its encoding, or end the run."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        self.is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._styled = self.is_terminal and not os.environ.get("NO_COLOR")

    @cached_property
    def console(self) -> Console:
        from rich.console import Console

        colours = "auto" if self._styled else None
        return Console(file=self._stream, color_system=colours, highlight=False)  # type: ignore[arg-type]

    def line(self, *spans: Span) -> None:
        pairs = [(span, "") if isinstance(span, str) else span for span in spans]
        pairs = [(self.safe(text), style) for text, style in pairs]
        with self.tolerant():
            if self.is_terminal:
                from rich.text import Text

                self.console.print(Text.assemble(*pairs), soft_wrap=True)
            else:
                self._stream.write("".join(text for text, _ in pairs).rstrip() + "\n")
                self._stream.flush()

    def heading(self, text: str) -> None:
        self.line()
        self.line((text, "bold"))

    def table(self, rows: Sequence[Sequence[Span]], numbers_from: int | None = None) -> None:
        """Indented columns. Those from `numbers_from` on are aligned to the right."""
        cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
        cells = [[(self.safe(text), style) for text, style in row] for row in cells]
        widths = [max(len(text) for text, _ in column) for column in zip(*cells, strict=True)]
        for row in cells:
            spans: list[Span] = []
            for column, (text, style) in enumerate(row):
                if numbers_from is not None and column >= numbers_from:
                    text = text.rjust(widths[column])
                elif column < len(row) - 1:
                    text = text.ljust(widths[column])
                spans += ["  ", (text, style)]
            self.line(*spans)

    def section(self, heading: str, rows: Sequence[Sequence[Span]]) -> None:
        """A table of bounded length, or nothing if there are no rows."""
        if rows:
            self.heading(heading)
            self.table(rows[:_MOST_ROWS])
        if len(rows) > _MOST_ROWS:
            self.line(f"  ... and {len(rows) - _MOST_ROWS:,} more")

    def banners(self, banners: Iterable[Banner]) -> None:
        for banner in banners:
            self.line((f"{banner.kind.upper()}: ", STYLES[banner.kind]), banner.text)

    def safe(self, text: str) -> str:
        return one_line(text).encode(self._encoding, "backslashreplace").decode(self._encoding)

    @contextmanager
    def tolerant(self) -> Iterator[None]:
        """Once the reader has gone, as under `| head`, write to nowhere and carry on."""
        try:
            yield
        except OSError:
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
