"""The spellings that plans may use for flags, modes and attributes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from planrunner.core.errors import PlanMistake
from planrunner.core.text import unknown
from planrunner.core.values import describe


class Misspelt(PlanMistake):
    """A word that is wrong on every machine, so it can be reported before anything runs."""


def _fold(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).lower()


class Vocabulary:
    """Short names, accepted in any case or with a C prefix: `used_mem_high`, `MPOL_BIND`."""

    def __init__(
        self,
        noun: str,
        names: Iterable[str],
        prefixes: Iterable[str] = (),
        spelt: Mapping[str, str] | None = None,
    ) -> None:
        """`spelt` gives the C names that are not a prefix and a short name."""
        self.noun = noun
        self.names = tuple(names)
        self._by_spelling = {
            _fold(prefix + name): name for prefix in ("", *prefixes) for name in self.names
        } | {_fold(c_name): name for name, c_name in (spelt or {}).items()}

    def parse(self, word: object) -> str:
        if not isinstance(word, str):
            raise PlanMistake(f"expected a word such as {self.names[0]}, not {describe(word)}")
        name = word if word in self.names else self._by_spelling.get(_fold(word))
        if name is None:
            raise Misspelt(unknown(self.noun, word, self.names))
        return str(name)


class FlagSet:
    """One function's flags: a name, `A | B`, a number, or nested lists of those."""

    def __init__(
        self, bits: Mapping[str, int], *prefixes: str, spelt: Mapping[str, str] | None = None
    ) -> None:
        self._bits = {**bits, "default": bits.get("default", 0)}
        self.vocabulary = Vocabulary("flag", self._bits, prefixes, spelt)

    def parse(self, flags: object) -> int:
        if isinstance(flags, int) and not isinstance(flags, bool):
            # C headers give the top flag as a negative int.
            if not -(1 << 31) <= flags < 1 << 32:
                raise PlanMistake(f"flags have 32 bits, and {flags:#x} has more")
            return flags & 0xFFFF_FFFF
        if isinstance(flags, str):
            return _union(self._word(word.strip()) for word in re.split("[|+,]", flags))
        if isinstance(flags, list | set):
            return _union(map(self.parse, flags))
        raise PlanMistake(f"expected flags, as a list of names or a number, not {describe(flags)}")

    def _word(self, word: str) -> int:
        if re.fullmatch("0x[0-9A-Fa-f]{1,16}|0|[1-9][0-9]{0,19}", word):
            return self.parse(int(word, 0))
        return self._bits[self.vocabulary.parse(word)]


def _union(bits: Iterable[int]) -> int:
    union = 0
    for bit in bits:
        union |= bit
    return union


class FlagValue(int):
    """Flags that a call returned, with their flag set, since other calls reuse the same names."""

    flag_set: FlagSet

    @classmethod
    def of(cls, flag_set: FlagSet, bits: int) -> FlagValue:
        value = cls(bits)
        value.flag_set = flag_set
        return value
