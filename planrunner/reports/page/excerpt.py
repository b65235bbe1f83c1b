"""What compare.html shows of a long list of changes. No test may crowd out another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

from planrunner.core.records import id_of_test

_MOST_ROWS = 500
_MOST_LINES = 50_000

Change = TypeVar("Change")


@dataclass(frozen=True)
class Excerpt(Generic[Change]):
    rows: list[Change]
    """The changes that are shown in full."""
    lines: list[Change]
    """The changes that get one line each."""
    left_out: int
    by_test: Counter[str]


def excerpt(changes: Sequence[Change], name: str) -> Excerpt[Change]:
    """Choose changes from each test in turn, in order. `name` is the case name's attribute."""
    by_test: Counter[str] = Counter()
    turns = []
    for case in map(attrgetter(name), changes):
        # A name may have a host before the id, and a repetition or a GPU after it.
        test = id_of_test(case).rpartition(": ")[2].partition(" ")[0]
        turns.append(by_test[test])
        by_test[test] += 1
    ranked = sorted(range(len(changes)), key=turns.__getitem__)
    rows, lines = ranked[:_MOST_ROWS], ranked[_MOST_ROWS : _MOST_ROWS + _MOST_LINES]
    return Excerpt(
        [changes[index] for index in sorted(rows)],
        [changes[index] for index in sorted(lines)],
        len(changes) - len(rows) - len(lines),
        by_test,
    )
