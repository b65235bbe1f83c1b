"""A sweep is one pass over a buffer, to fill or check it. This module makes one on the CPU.

`data_kernels.hip` does the same on a GPU, and gives the same verdict.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntFlag
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from planrunner.core.units import MiB, Percent

if TYPE_CHECKING:
    from numpy.typing import NDArray

CHUNK = 1 * MiB
"""Small enough to stay in the cache, so that no second copy of a buffer is ever made."""
OFFSETS_KEPT = 4


class Action(IntFlag):
    FILL = 1
    CHECK = 2
    INVERT = 3
    """Check each word, and write its complement."""
    DESCENDING = 4
    """Added to another action."""


class Wanted(Protocol):
    """What a buffer should hold."""

    @property
    def type_name(self) -> str:
        """The type of the elements that are compared. Bytes are `uint8`."""

    @property
    def is_periodic(self) -> bool:
        """Whether every chunk is like the first."""

    def write(self, offset: int, target: memoryview) -> None:
        """Fill `target` with the bytes from an offset, which is a multiple of 8."""


class Sweep(NamedTuple):
    action: Action
    wanted: Wanted
    tolerance: float = 0
    """A `Percent` is a share of the wanted number."""

    @property
    def checks(self) -> bool:
        return Action.CHECK in self.action

    @property
    def writes(self) -> bool:
        return Action.FILL in self.action

    def chunks(self, size: int) -> Iterator[tuple[int, int]]:
        """Yield the offset and size of each chunk, in the order of the sweep."""
        starts = range(0, size, CHUNK)
        for start in reversed(starts) if Action.DESCENDING in self.action else starts:
            yield start, min(CHUNK, size - start)


@dataclass(slots=True)
class Verdict:
    wrong: int = 0
    """The number of wrong elements."""
    offsets: list[int] = field(default_factory=list)
    """The byte offsets of the lowest few wrong elements, in order."""
    found: int = 0
    """The 64-bit word that holds the lowest wrong element. Bytes past the buffer's end are 0."""
    wanted: int = 0
    raised: int = 0
    """The bits that were 1 and should have been 0, in any word's wrong elements."""
    dropped: int = 0
    """The bits that were 0 and should have been 1."""

    def add(self, other: Verdict) -> None:
        if other.offsets and (not self.offsets or other.offsets[0] < self.offsets[0]):
            self.found, self.wanted = other.found, other.wanted
        self.wrong += other.wrong
        self.offsets = sorted(self.offsets + other.offsets)[:OFFSETS_KEPT]
        self.raised |= other.raised
        self.dropped |= other.dropped


class HostSweeper:
    """Makes a sweep with the CPU, and adds what it finds to `verdict`."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._scratch = bytearray()
        self.verdict = Verdict()

    def whole(self, memory: memoryview) -> Verdict:
        for offset, size in self._sweep.chunks(len(memory)):
            self.chunk(offset, memory[offset : offset + size])
        return self.verdict

    def chunk(self, offset: int, memory: memoryview) -> None:
        sweep = self._sweep
        checks, writes = sweep.checks, sweep.writes
        if not (checks or sweep.wanted.is_periodic):
            sweep.wanted.write(offset, memory)
            return
        wanted = self._wanted(offset, len(memory))
        # `startswith` is a memcmp, whereas == on a memoryview goes byte by byte.
        if checks and not wanted.startswith(memory):
            self.verdict.add(_compare(sweep, offset, wanted, bytes(memory)))
        if checks and writes:
            from planrunner.core.numeric import np

            np.invert(found := np.frombuffer(memory, "uint8"), out=found)
        elif writes:
            memory[:] = wanted

    def _wanted(self, offset: int, size: int) -> bytearray:
        if len(self._scratch) != size:
            self._scratch = bytearray(size)
        elif self._sweep.wanted.is_periodic:
            return self._scratch
        self._sweep.wanted.write(offset, memoryview(self._scratch))
        return self._scratch


def _compare(sweep: Sweep, offset: int, wanted_bytes: bytearray, found_bytes: bytes) -> Verdict:
    from planrunner.core.numeric import np

    padding = bytes(-len(found_bytes) % 8)
    wanted, found = (
        np.frombuffer(data + padding, sweep.wanted.type_name)
        for data in (wanted_bytes, found_bytes)
    )
    with np.errstate(all="ignore"):
        is_right = (found == wanted) | ((found != found) & (wanted != wanted))
        if sweep.tolerance:
            is_right |= _within(sweep.tolerance, wanted, found)
    (places,) = (~is_right).nonzero()
    if not len(places):
        return Verdict()
    wanted_words, found_words = wanted.view("uint64"), found.view("uint64")
    flipped = wanted_words ^ found_words
    flipped.view(f"u{wanted.itemsize}")[is_right] = 0
    offsets = [place * wanted.itemsize for place in places[:OFFSETS_KEPT].tolist()]
    return Verdict(
        wrong=len(places),
        offsets=[offset + each for each in offsets],
        found=int(found_words[offsets[0] // 8]),
        wanted=int(wanted_words[offsets[0] // 8]),
        raised=int(np.bitwise_or.reduce(flipped & found_words)),
        dropped=int(np.bitwise_or.reduce(flipped & wanted_words)),
    )


def _within(tolerance: float, wanted: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
    from planrunner.core.numeric import np

    if wanted.dtype.kind == "f":
        gap = abs(found.astype("float64") - wanted)
    else:  # A float64 would round large integers together.
        gap = (np.maximum(found, wanted) - np.minimum(found, wanted)).view(f"u{found.itemsize}")
    scale = abs(wanted.astype("float64")) if isinstance(tolerance, Percent) else 1
    within: NDArray[Any] = np.isfinite(wanted) & (gap <= float(tolerance) * scale)
    return within
