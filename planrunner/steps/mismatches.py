"""Judges a buffer's contents against what was wanted, a chunk at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from planrunner.core.errors import CheckFailed
from planrunner.core.text import count
from planrunner.core.units import Percent
from planrunner.engine import scalars

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Mismatches:
    """Counts wrong elements, or wrong bytes where there is no type."""

    def __init__(self, type_name: str | None, tolerance: float) -> None:
        self._type = type_name or "uint8"
        self._noun, self._place = ("element", "index") if type_name else ("byte", "offset")
        self._spell = str if type_name else "{:#04x}".format
        self._tolerance = tolerance
        self._count = 0
        self._first = (0, "", "")

    def add(self, offset: int, wanted_bytes: bytes, found_bytes: bytes) -> None:
        from planrunner.core.numeric import np

        wanted, found = (np.frombuffer(data, self._type) for data in (wanted_bytes, found_bytes))
        with np.errstate(all="ignore"):
            right = (found == wanted) | ((found != found) & (wanted != wanted))
            if self._tolerance:
                right |= self._within_tolerance(wanted, found)
        (wrong,) = (~right).nonzero()
        if len(wrong) and not self._count:
            at = int(wrong[0])
            index = offset // wanted.itemsize + at
            self._first = (index, self._spell(wanted[at]), self._spell(found[at]))
        self._count += len(wrong)

    def _within_tolerance(self, wanted: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
        from planrunner.core.numeric import np

        if "float" in self._type:
            gap = abs(found.astype("float64") - wanted)
        else:  # A float64 would round large integers together.
            gap = (np.maximum(found, wanted) - np.minimum(found, wanted)).view(f"u{found.itemsize}")
        scale = abs(wanted.astype("float64")) if isinstance(self._tolerance, Percent) else 1
        within: NDArray[Any] = np.isfinite(wanted) & (gap <= float(self._tolerance) * scale)
        return within

    def raise_if_any(self, size: int) -> None:
        if self._count:
            index, wanted, found = self._first
            total = count(size // scalars.size_of(self._type), self._noun)
            wanted += f", give or take {self._tolerance}" if self._tolerance else ""
            raise CheckFailed(
                f"{self._count:,} of {total} wrong; first at {self._place} {index:,}: "
                f"{found}, wanted {wanted}",
                expected=wanted,
                actual=found,
            )
