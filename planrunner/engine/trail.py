"""The labelled steps and the passes that a thread is inside, for its failure's message."""

from __future__ import annotations

from typing import NamedTuple

from planrunner.core.errors import PlanMistake
from planrunner.core.text import ordinal, shorten
from planrunner.core.values import show
from planrunner.expressions import Expression, Scope

_LONGEST_LABEL = 300
_LONGEST_ITEM = 80


class Label(NamedTuple):
    """A step's label. It is evaluated only after a failure, and never causes one."""

    written: str | Expression
    scope: Scope

    def __str__(self) -> str:
        if isinstance(self.written, str):
            return self.written
        try:
            value = self.written.evaluate(self.scope)
        except PlanMistake:
            return f"${self.written.source}"
        return shorten(value if isinstance(value, str) else show(value), _LONGEST_LABEL)


class Pass(NamedTuple):
    """One pass of a `repeat`, or one thread of a `parallel`."""

    noun: str
    number: int
    """From 0."""
    total: int | None
    name: str | None
    item: object

    def __str__(self) -> str:
        total = "" if self.total is None else f" of {self.total:,}"
        item = f" ({self.name} is {show(self.item, _LONGEST_ITEM)})" if self.name else ""
        return f"the {ordinal(self.number + 1)} {self.noun}{total}{item}"


Trail = tuple[Label | Pass, ...]
"""Outermost first."""


def frame(message: str, trail: Trail) -> str:
    """The labels go before the message, and the passes on a line after it."""
    labels = [str(entry) for entry in trail if isinstance(entry, Label)]
    passes = [str(entry) for entry in trail if isinstance(entry, Pass)]
    where = f"\nIn {', '.join(passes)}." if passes else ""
    return ": ".join([*filter(None, labels), message]) + where
