"""Rations the room for details when there are more failures than a file can hold."""

from collections.abc import Hashable


class Reserve:
    """A size budget: half is first come, first served, and half is for the first of each kind."""

    def __init__(self, size: int) -> None:
        self._left = size
        self._kept = size // 2
        self._served: set[Hashable] = set()

    def is_open_to(self, kind: Hashable) -> bool:
        return self._left > (self._kept if kind in self._served else 0)

    def spend(self, kind: Hashable, size: int) -> None:
        self._served.add(kind)
        self._left -= size
