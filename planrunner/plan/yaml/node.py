"""A YAML value that remembers where and how it was written."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from planrunner.core.errors import Position


@dataclass(slots=True, eq=False)
class Node:
    value: Any
    """A scalar, a list of nodes, or a dict from keys to nodes."""
    position: Position
    typed: str = ""
    """A scalar's text."""
    quoted: bool = False
    key_positions: dict[Any, Position] = field(default_factory=dict)
    size: int = 1
    """How many values it holds once aliases are expanded, with long text counted as several."""
    height: int = 0

    @property
    def entries(self) -> dict[Any, Node]:
        """The mapping's entries. Empty for any other type, so that checking can go on."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list[Node]:
        return self.value if isinstance(self.value, list) else []

    @property
    def one_or_many(self) -> list[Node]:
        return self.value if isinstance(self.value, list) else [self]

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.value, list | dict)

    @property
    def is_blank(self) -> bool:
        """Whether nothing was written, not even `null`."""
        return self.value is None and not self.typed

    def only(self, keys: Container[Any]) -> Node:
        kept = {key: node for key, node in self.entries.items() if key in keys}
        return Node(kept, self.position, key_positions=self.key_positions)

    def data(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        return self.value

    def flow_text(self) -> str:
        """The value on one line, whatever its layout and comments were."""
        if isinstance(self.value, dict):
            return "{" + ", ".join(f"{k}: {v.flow_text()}" for k, v in self.value.items()) + "}"
        if isinstance(self.value, list):
            return "[" + ", ".join(node.flow_text() for node in self.value) + "]"
        return repr(self.typed) if self.quoted else self.typed
