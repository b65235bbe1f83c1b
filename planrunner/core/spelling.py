"""The spellings that plans may use for flags, modes and attributes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from enum import IntFlag
from functools import lru_cache

from planrunner.core.errors import PlanMistake
from planrunner.core.hip_terms import EventFlag, HostMallocFlag, HostRegisterFlag, StreamFlag
from planrunner.core.text import unknown
from planrunner.core.values import describe


class Misspelt(PlanMistake):
    """A word that is wrong on every machine, so it can be reported before anything runs."""


def _fold(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).lower()


class Vocabulary:
    """Short names, also known in any case and with a C prefix: `used_mem_high`, `MPOL_BIND`."""

    def __init__(self, noun: str, names: Iterable[str], prefixes: Iterable[str] = ()) -> None:
        self.noun = noun
        self.names = tuple(names)
        self._by_spelling = {
            _fold(prefix + name): name for prefix in ("", *prefixes) for name in self.names
        }

    def parse(self, word: object) -> str:
        if not isinstance(word, str):
            raise PlanMistake(f"expected a word such as {self.names[0]}, not {describe(word)}")
        name = word if word in self.names else self._by_spelling.get(_fold(word))
        if name is None:
            raise Misspelt(unknown(self.noun, word, self.names))
        return str(name)


class FlagSet:
    """One function's flags: a name, `A | B`, a number, or nested lists of those."""

    def __init__(self, flags: type[IntFlag], *prefixes: str) -> None:
        self._bits = {name.lower(): int(bit) for name, bit in flags.__members__.items()}
        self._bits["default"] = 0
        self.vocabulary = Vocabulary("flag", self._bits, prefixes)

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


HOST_MALLOC_FLAGS = FlagSet(HostMallocFlag, "hipHostMalloc", "hipHostAlloc")
HOST_REGISTER_FLAGS = FlagSet(HostRegisterFlag, "hipHostRegister", "hipExtHostRegister")
STREAM_FLAGS = FlagSet(StreamFlag, "hipStream")
EVENT_FLAGS = FlagSet(EventFlag, "hipEvent")
_FLAG_SETS = (HOST_MALLOC_FLAGS, HOST_REGISTER_FLAGS, STREAM_FLAGS, EVENT_FLAGS)


def has_flag(flags: object, name: object) -> bool:
    """Whether `flags` includes `name`. The flag `default` is included only in no flags at all."""
    mistake: PlanMistake | None = None
    for flag_set, wanted in _meanings(name) if isinstance(name, str) else _find_meanings(name):
        try:
            given = flag_set.parse(flags)
        except Misspelt as error:
            mistake = mistake or error
        else:
            return given & wanted == wanted if wanted else not given
    every_name = {name for flag_set in _FLAG_SETS for name in flag_set.vocabulary.names}
    raise mistake or Misspelt(unknown("flag", name, every_name))


def _find_meanings(name: object) -> list[tuple[FlagSet, int]]:
    meanings = []
    for flag_set in _FLAG_SETS:
        with suppress(Misspelt):
            meanings.append((flag_set, flag_set.parse(name)))
    return meanings


# Each set that lacks the name looks for a near one, which is slow.
_meanings = lru_cache(maxsize=256)(_find_meanings)
