"""Where the pages of one allocation are, kept as runs so that its size costs nothing."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from planrunner.host.protocol import UNKNOWN_NODE


class Extent(NamedTuple):
    """Pages `start` to `stop`, numbered by address, dealt to `nodes` in turns of `stride` pages."""

    start: int
    stop: int
    nodes: tuple[int, ...]
    stride: int = 1

    def clip(self, start: int, stop: int) -> Extent:
        return Extent(max(start, self.start), min(stop, self.stop), self.nodes, self.stride)

    def pages_by_node(self) -> Counter[int]:
        pages: Counter[int] = Counter()
        for turn, node in enumerate(self.nodes):
            pages[node] += self._dealt_before(self.stop, turn) - self._dealt_before(
                self.start, turn
            )
        return pages

    def page_nodes(self) -> array[int]:
        length = self.stop - self.start
        if len(self.nodes) == 1:
            return array("i", self.nodes) * length
        one_round = array("i")
        for node in self.nodes:
            one_round += array("i", [node]) * self.stride
        skipped = self.start % len(one_round)
        return (one_round * ((skipped + length) // len(one_round) + 1))[skipped : skipped + length]

    def _dealt_before(self, page: int, turn: int) -> int:
        rounds, rest = divmod(page, self.stride * len(self.nodes))
        return rounds * self.stride + min(max(rest - turn * self.stride, 0), self.stride)


class Extents:
    """The resident pages of an allocation, in order."""

    def __init__(self) -> None:
        self._extents: list[Extent] = []

    def within(self, start: int, stop: int) -> list[Extent]:
        return [each.clip(start, stop) for each in self._extents[self._overlapping(start, stop)]]

    def gaps(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        for extent in self.within(start, stop):
            if start < extent.start:
                yield start, extent.start
            start = extent.stop
        if start < stop:
            yield start, stop

    def put(self, new: Extent) -> None:
        """Record an extent, in place of whatever it overlaps."""
        overlapping = self._overlapping(new.start, new.stop)
        old = self._extents[overlapping]
        parts = [new]
        if old:
            parts = [old[0]._replace(stop=new.start), new, old[-1]._replace(start=new.stop)]
        self._extents[overlapping] = [part for part in parts if part.start < part.stop]

    def page_nodes(self, start: int, stop: int) -> array[int]:
        nodes = array("i", [UNKNOWN_NODE]) * (stop - start)
        for extent in self.within(start, stop):
            nodes[extent.start - start : extent.stop - start] = extent.page_nodes()
        return nodes

    def _overlapping(self, start: int, stop: int) -> slice:
        return slice(
            bisect_right(self._extents, start, key=attrgetter("stop")),
            bisect_left(self._extents, stop, key=attrgetter("start")),
        )
