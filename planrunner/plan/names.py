"""What the checker knows about each name in scope."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(slots=True)
class Symbol:
    kind: type | None = None
    """The class of its value, where a step's signature says."""
    used: bool = False
    feeds: set[tuple[str, str]] = field(default_factory=set)
    """Each (step, argument) that is always given this value as it stands.

    By these, a misspelt flag is caught in the matrix where it was written.
    """


Names = dict[str, Symbol]
