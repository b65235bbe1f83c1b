"""Tests for HIP's flags, in plans and in the runner."""

from contextlib import suppress
from functools import cache, lru_cache

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import FlagSet, FlagValue, Misspelt
from planrunner.core.text import unknown
from planrunner.hip.kinds import Flags, kinds_in


@cache
def flag_set(kind: Flags) -> FlagSet:
    return FlagSet(kind.values, *kind.prefixes, spelt=kind.spelt)


@cache
def _flag_sets() -> list[FlagSet]:
    """Every flag set, with memory's first: a bare number is read by the first that has the name."""
    from planrunner.hip.calls import CALLS
    from planrunner.hip.calls.events import EventFlags
    from planrunner.hip.calls.memory import HostMallocFlags, HostRegisterFlags
    from planrunner.hip.calls.streams import StreamFlags

    declared = kinds_in(kind for call in CALLS.values() for kind in call.parameters.values())
    kinds = (HostMallocFlags, HostRegisterFlags, StreamFlags, EventFlags, *declared)
    distinct = {id(kind.values): kind for kind in kinds if isinstance(kind, Flags)}
    return list(map(flag_set, distinct.values()))


def has_flag(flags: object, name: object) -> bool:
    """Whether `flags` includes `name`. The flag `default` is included only in no flags at all."""
    if isinstance(flags, FlagValue):
        wanted = flags.flag_set.parse(name)
        return flags & wanted == wanted if wanted else not flags
    mistake: PlanMistake | None = None
    for flags_of_a_call, wanted in (
        _meanings(name) if isinstance(name, str) else _find_meanings(name)
    ):
        try:
            given = flags_of_a_call.parse(flags)
        except Misspelt as error:
            mistake = mistake or error
        else:
            return given & wanted == wanted if wanted else not given
    every_name = {name for each in _flag_sets() for name in each.vocabulary.names}
    raise mistake or Misspelt(unknown("flag", name, every_name))


def _find_meanings(name: object) -> list[tuple[FlagSet, int]]:
    meanings = []
    for each in _flag_sets():
        with suppress(Misspelt):
            meanings.append((each, each.parse(name)))
    return meanings


# Cached, since each set that lacks the name searches for a near match, which is slow.
_meanings = lru_cache(maxsize=256)(_find_meanings)
