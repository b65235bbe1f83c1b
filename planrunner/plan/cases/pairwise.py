"""Finds few rows that cover every pair of values, by a greedy search with a fixed seed."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from random import Random

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.plan.matrix import Row

_CANDIDATES = 64
"""How many rows of a large group are tried for each place."""
_EFFORT = 20_000
"""The attempts at each row are this divided by the number of pairs."""
_MOST_ATTEMPTS = 30


def cover(groups: Iterable[list[Row]]) -> list[list[Row]]:
    """Combine one row from each group, in few combinations that cover every possible pair."""
    return _Search(groups).run()


class _Search:
    def __init__(self, groups: Iterable[list[Row]]) -> None:
        self._groups: list[list[Row]] = []
        self._random = Random(0)
        self._rows_with: dict[str, list[Row]] = defaultdict(list)
        self._group_of: dict[str, int] = {}
        self._missing: dict[str, set[str]] = defaultdict(set)
        """For each value, those that it has yet to share a row with."""
        self._pairs = 0
        for number, rows in enumerate(groups):
            self._groups.append(rows)
            earlier = list(self._group_of)
            for row in rows:
                for value in row.labels:
                    if value not in self._group_of:
                        self._group_of[value] = number
                        self._require([(value, other) for other in earlier])
                    self._rows_with[value].append(row)
                self._require(list(combinations(row.labels, 2)))

    def _require(self, pairs: list[tuple[str, str]]) -> None:
        for a, b in pairs:
            self._pairs += b not in self._missing[a]
            self._missing[a].add(b)
            self._missing[b].add(a)
        if self._pairs > limits.PAIRWISE_PAIRS:
            raise PlanMistake(
                f"this matrix has more than {limits.PAIRWISE_PAIRS:,} pairs; use fewer values"
            )

    def run(self) -> list[list[Row]]:
        if not all(self._groups):
            return []
        attempts = max(1, min(_MOST_ATTEMPTS, _EFFORT // self._pairs))
        chosen = []
        while self._missing[first := max(self._group_of, key=lambda v: len(self._missing[v]))]:
            second = min(self._missing[first])
            best = max((self._attempt(first, second) for _ in range(attempts)), key=self._gain)
            values = {value for part in best for value in part.labels}
            for value in values:
                self._missing[value] -= values
            chosen.append(best)
        return chosen

    def _attempt(self, first: str, second: str) -> list[Row]:
        """Build a candidate row that contains this pair, so that every round makes progress."""
        options = {self._group_of[first]: self._rows_with[first]}
        fitting = options.get(self._group_of[second], self._rows_with[second])
        options[self._group_of[second]] = [row for row in fitting if second in row.labels]
        others = [number for number in range(len(self._groups)) if number not in options]
        self._random.shuffle(others)
        parts: dict[int, Row] = {}
        taken: set[str] = set()
        for number in (*options, *others):
            rows = options.get(number, self._groups[number])
            candidates = self._random.sample(rows, min(len(rows), _CANDIDATES))
            parts[number] = max(candidates, key=lambda row: self._new_pairs(row, taken))
            taken.update(parts[number].labels)
        return [parts[number] for number in sorted(parts)]

    def _new_pairs(self, row: Row, taken: set[str]) -> int:
        within = sum(b in self._missing[a] for a, b in combinations(row.labels, 2))
        return within + sum(len(self._missing[value] & taken) for value in row.labels)

    def _gain(self, parts: list[Row]) -> int:
        values = {value for part in parts for value in part.labels}
        return sum(len(self._missing[value] & values) for value in values)
