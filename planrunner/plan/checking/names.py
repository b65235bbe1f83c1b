"""What the checker knows about each name in scope."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel


class Feed(NamedTuple):
    """An argument that always receives a certain value unchanged."""

    model: type[BaseModel]
    argument: str
    words: tuple[str, ...] = ()
    """The argument's vocabulary, if it has one."""
    as_item: bool = False
    """The value is one item of the argument's list."""
    by_item: bool = False
    """The value is an axis, so the argument gets each of its items in turn."""
    vetted: bool = False
    """A condition tests the value first, and may keep it from reaching the argument."""


@dataclass(slots=True)
class Symbol:
    kind: type | None = None
    """The class of its value, where a step's signature says."""
    used: bool = False
    compared: bool = False
    feeds: set[Feed] = field(default_factory=set)
    """The arguments that it feeds, so that a misspelt flag is reported where it was written."""
    out_of_reach: str = ""
    """Why a name that the test does have cannot be used here."""

    @property
    def onward_feeds(self) -> set[Feed]:
        return {feed._replace(vetted=True) for feed in self.feeds} if self.compared else self.feeds


Names = dict[str, Symbol]


def joined(branches: list[Names]) -> Names:
    """What is known once any one of several branches has run."""
    names: Names = {}
    for branch in branches:
        for name, symbol in branch.items():
            if (other := names.setdefault(name, symbol)) is not symbol:
                names[name] = Symbol(symbol.kind if symbol.kind is other.kind else None)
    return names
