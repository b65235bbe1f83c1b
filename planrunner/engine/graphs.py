"""What a case's graphs use, so that a launch never reaches something that the plan has freed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from planrunner.engine.handles import Allocation, Handle


class Allocates(NamedTuple):
    allocation: Allocation


class Frees(NamedTuple):
    allocation: Allocation


@dataclass(slots=True)
class Contents:
    """What each node of a graph, or of an instantiated one, uses.

    A copy keeps the original's nodes as its keys, since the runtime does not say which is which.
    """

    by_node: dict[Handle, list[Use]] = field(default_factory=dict)
    in_doubt: list[Use] = field(default_factory=list)
    """Uses that may have been replaced, so that freeing them is not certainly a mistake."""

    def copy(self) -> Contents:
        by_node = {
            node: [use.copy() if isinstance(use, Contents) else use for use in uses]
            for node, uses in self.by_node.items()
        }
        return Contents(by_node, list(self.in_doubt))

    def add(self, node: Handle, uses: Iterable[Use]) -> None:
        self.by_node.setdefault(node, []).extend(uses)

    def replace(self, node: Handle, uses: Iterable[Use]) -> None:
        """Replace what a node uses.

        An unknown node could be the copy of any node of another graph, so their uses become
        doubtful.
        """
        if node not in self.by_node:
            for other in [key for key in self.by_node if key.parent is not node.parent]:
                self.in_doubt += self.by_node.pop(other)
        self.by_node[node] = list(uses)

    def uses(self, even_in_doubt: bool = False) -> Iterator[Handle | Allocates | Frees]:
        """Every use, even by child graphs and by disabled nodes, which ROCm still looks up."""
        for uses in (*self.by_node.values(), self.in_doubt if even_in_doubt else ()):
            for use in uses:
                yield from use.uses(even_in_doubt) if isinstance(use, Contents) else [use]


Use = Handle | Allocates | Frees | Contents
