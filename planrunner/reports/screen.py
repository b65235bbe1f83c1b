"""Lines of text for a terminal, a pipe or a CI log."""

from __future__ import annotations

import os
import re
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
_HANGING_INDENT = 4
_WORD = r" *(?:`[^`]*`|\[[^][]*\]|[^ ])+"
"""A word with its leading spaces. A command in backticks or a case's id is one word."""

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
    "emulated": "bold yellow",
    "incomplete": "bold red",
    "note": "cyan",
}


def captions(*names: str) -> list[Span]:
    return [(name, "dim") for name in names]


class Screen:
    """An output stream. No text can control the terminal, break its encoding or end the run."""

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
        """Print a line without wrapping it, so that it can be pasted."""
        pairs = self._pairs(spans)
        with self.tolerant():
            if self.is_terminal:
                from rich.text import Text

                self.console.print(Text.assemble(*pairs), soft_wrap=True)
            else:
                self._stream.write("".join(text for text, _ in pairs).rstrip() + "\n")
                self._stream.flush()

    def prose(self, *spans: Span) -> None:
        """Print a line. On a terminal its last span wraps between words, with a hanging indent."""
        if not self.is_terminal:
            self.line(*spans)
            return
        *lead, (text, style) = self._pairs(spans)
        width, column = self.console.width, sum(len(before) for before, _ in lead)
        indent = column if column <= width // 3 else _HANGING_INDENT
        filled = ""
        for word in re.findall(_WORD, text):
            if (filled or column > indent) and column + len(filled + word) > width:
                self.line(*lead, (filled, style))
                lead, column, filled, word = [(" " * indent, "")], indent, "", word.lstrip()
            filled += word
        self.line(*lead, (filled, style))

    def heading(self, text: str) -> None:
        self.line()
        self.prose((text, "bold"))

    def table(
        self, rows: Sequence[Sequence[Span]], numbers_from: int | None = None, wrap: bool = False
    ) -> None:
        """Indented columns. Those from `numbers_from` on are aligned to the right."""
        cells = [self._pairs(row) for row in rows]
        widths = [max(len(text) for text, _ in column) for column in zip(*cells, strict=True)]
        for row in cells:
            spans: list[Span] = []
            for column, (text, style) in enumerate(row):
                if numbers_from is not None and column >= numbers_from:
                    text = text.rjust(widths[column])
                elif column < len(row) - 1:
                    text = text.ljust(widths[column])
                spans += ["  ", (text, style)]
            (self.prose if wrap else self.line)(*spans)

    def section(self, heading: str, rows: Sequence[Sequence[Span]]) -> None:
        """A table of bounded length, or nothing if there are no rows."""
        if rows:
            self.heading(heading)
            self.table(rows[:_MOST_ROWS], wrap=True)
        if len(rows) > _MOST_ROWS:
            self.line(f"  ... and {len(rows) - _MOST_ROWS:,} more")

    def banners(self, banners: Iterable[Banner]) -> None:
        for banner in banners:
            self.prose((f"{banner.kind.upper()}: ", STYLES[banner.kind]), banner.text)

    def safe(self, text: str) -> str:
        return one_line(text).encode(self._encoding, "backslashreplace").decode(self._encoding)

    def _pairs(self, spans: Sequence[Span]) -> list[tuple[str, str]]:
        pairs = [(span, "") if isinstance(span, str) else span for span in spans]
        return [(self.safe(text), style) for text, style in pairs]

    @contextmanager
    def tolerant(self) -> Iterator[None]:
        """Discard output once the reader has gone, as under `| head`, and carry on."""
        try:
            yield
        except OSError:
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
