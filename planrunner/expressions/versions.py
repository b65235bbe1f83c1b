"""A version of `machine`: a list that compares as versions do."""

from __future__ import annotations

from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.values import describe


class Version(list[int]):
    """A version. Missing numbers are zeros: 6.3 equals `[6, 3, 0]`, and 6.3.3 exceeds `[6, 3]`."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list):
            return False
        return self._against(other) == 0 if self and other else len(self) == len(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __lt__(self, other: object) -> bool:
        return self._against(other) < 0

    def __le__(self, other: object) -> bool:
        return self._against(other) <= 0

    def __gt__(self, other: object) -> bool:
        return self._against(other) > 0

    def __ge__(self, other: object) -> bool:
        return self._against(other) >= 0

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        return Version(part) if isinstance(key, slice) else part

    def _against(self, other: object) -> int:
        if not self or (isinstance(other, Version) and not other):
            raise PlanMistake(
                "this machine does not say that version, so it is neither older nor newer; "
                "test it with `!= []` first"
            )
        if not (isinstance(other, list) and other and all(isinstance(n, int) for n in other)):
            raise not_a_version(other)
        length = max(len(self), len(other))
        mine, theirs = ([*numbers, *[0] * length][:length] for numbers in (self, other))
        return (mine > theirs) - (mine < theirs)


def not_a_version(value: object) -> PlanMistake:
    return PlanMistake(
        f"a version compares with whole numbers in a list, such as [6, 3], not {describe(value)}"
    )
