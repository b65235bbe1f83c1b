"""An entry of `--expectations`, as a journal holds it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from enum import Enum

PASSED_THOUGH = "passed, though "
"""Starts the message of a case that was expected to fail."""
NO_SKIPS = "skipped, which --no-skips forbids: "


class Sighting(str, Enum):
    """How one case's result compared with one entry."""

    MET = "met"
    """It failed as the entry says, or the entry skipped it."""
    PASSED = "passed"
    NEITHER = "neither"


@dataclass(frozen=True, slots=True)
class Expectation:
    key: str
    """A digest of the entry's contents, which stays the same when it moves within its file."""
    case: str
    expect: str
    """`fail`, `error`, `skip` or `flaky`."""
    reason: str
    condition: str = ""
    match: str = ""
    place: str = ""
    """`FILE:LINE`."""
    applies: bool = False
    """Whether it applies to any case of the whole plan on this machine."""
    complaint: str = ""
    """Why it matched nothing. Empty if it applies, or if its condition is false here."""

    @classmethod
    def of(
        cls, case: str, expect: str, reason: str, condition: str, match: str, place: str
    ) -> Expectation:
        said = (case, expect, reason, condition, match)
        return cls(hashlib.sha256(ascii(said).encode()).hexdigest()[:16], *said, place)
