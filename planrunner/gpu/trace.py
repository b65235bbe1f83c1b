"""Each thread's last calls, written before they are made to memory that outlasts a crash.

Every call of every case pays for this, so an entry is only the marshalled values. Names and text
are made later, for the few cases that go wrong.
"""

from __future__ import annotations

import mmap
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import cycle, islice
from marshal import dumps, loads
from time import perf_counter
from typing import Any, NamedTuple, Protocol

from planrunner.core.errors import CallFailed, CheckFailed
from planrunner.core.records import NEVER_RETURNED, SUCCESS
from planrunner.core.values import show

_VALUES_BYTES, _RESULT_BYTES = 440, 63
_TIME = struct.Struct("d")
_ENTRY = struct.Struct(f"di60s64s{_VALUES_BYTES}s{1 + _RESULT_BYTES}x")
"""The time, the step, the thread's name, the call's, its values, and room for the outcome."""
_write_entry = _ENTRY.pack_into
_NO_STEP = -1
_OUTCOME = struct.Struct(f"B{_RESULT_BYTES}s")
_OUTCOME_AT = _ENTRY.size - _OUTCOME.size
_RETURNED, _RAISED = 1, 2
ENTRY_BYTES = _ENTRY.size

_SCALARS = frozenset({int, float, bool, type(None)})
_MOST_ITEMS, _LONGEST_TEXT, _LONGEST_BYTES = 8, 80, 16
_LEFT_OUT = "..."


class Entry(NamedTuple):
    time: float
    """The time by `perf_counter`, which all the processes of a machine share."""
    thread: str
    step: int | None
    name: str
    values: dict[str, Any]
    status: str
    result: Any


class Thread(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def step(self) -> int | None: ...


class Ring:
    """Entries at fixed places in shared memory, of which the next overwrites the oldest."""

    def __init__(self, memory: mmap.mmap, places: range) -> None:
        self._memory = memory
        self._places = places
        self._next_place = cycle(places).__next__

    def __len__(self) -> int:
        return len(self._places)

    def begin(self, thread: Thread, name: str, values: Mapping[str, Any], time: float) -> int:
        """Record the start of a call, and return the entry's position."""
        try:
            data = dumps(values)  # type: ignore[arg-type]
        except ValueError:
            data = _abridged(values)
        if len(data) > _VALUES_BYTES:
            data = _abridged(values)
        place, step = self._next_place(), _NO_STEP if thread.step is None else thread.step
        _write_entry(self._memory, place, time, step, thread.name.encode(), name.encode(), data)
        return place

    def returned(self, place: int, result: Any) -> None:
        """Record that a call returned. The result is kept only if it is small and plain."""
        if result is None:
            self._memory[place + _OUTCOME_AT] = _RETURNED
            return
        try:
            data = dumps(result)
        except ValueError:
            data = b""
        _OUTCOME.pack_into(self._memory, place + _OUTCOME_AT, _RETURNED, data)

    def raised(self, place: int, status: str) -> None:
        _OUTCOME.pack_into(self._memory, place + _OUTCOME_AT, _RAISED, status.encode())

    def holds(self, place: int, time: float) -> bool:
        """Whether the entry that began then has not been overwritten."""
        return bool(_TIME.unpack_from(self._memory, place)[0] == time)

    def entries(self, since: float) -> list[Entry]:
        return list(read_entries(self._memory, self._places, since))

    def replace(self, entries: Iterable[Entry]) -> None:
        for place in self._places:
            _TIME.pack_into(self._memory, place, 0.0)
        for entry in entries:
            place = self.begin(
                _Named(entry.thread, entry.step), entry.name, entry.values, entry.time
            )
            if entry.status == SUCCESS:
                self.returned(place, entry.result)
            elif entry.status != NEVER_RETURNED:
                self.raised(place, entry.status)


class _Named(NamedTuple):
    name: str
    step: int | None


RUNNER = _Named("runner", None)
"""Stands for the threads that prepare GPUs, and for the one that cleans up after a case."""


class _Current(threading.local):
    """Where the calling thread's calls go. Threads that are not a case's share the class's."""

    log: tuple[Ring, Thread] = (Ring(mmap.mmap(-1, ENTRY_BYTES), range(1)), RUNNER)


current = _Current()


def trace_other_threads(ring: Ring) -> None:
    _Current.log = (ring, RUNNER)


def traced(
    name: str, function: Callable[[Mapping[str, Any]], Any], values: Mapping[str, Any]
) -> Any:
    ring, thread = current.log
    place = ring.begin(thread, name, values, perf_counter())
    try:
        result = function(values)
    except Exception as error:
        ring.raised(place, status_of(error))
        raise
    ring.returned(place, result)
    return result


def status_of(error: Exception) -> str:
    if isinstance(error, CallFailed):
        return error.status
    return "failed" if isinstance(error, CheckFailed) else "did not finish"


def read_entries(memory: mmap.mmap, places: range, since: float) -> Iterator[Entry]:
    for place in places:
        if _TIME.unpack_from(memory, place)[0] >= since:
            # A thread may have died while writing it, or a runtime may have written over it.
            with suppress(Exception):
                yield _entry_at(memory, place)


def _entry_at(memory: mmap.mmap, place: int) -> Entry:
    time, step, thread, name, values = _ENTRY.unpack_from(memory, place)
    state, data = _OUTCOME.unpack_from(memory, place + _OUTCOME_AT)
    status, result = _text(data) if state == _RAISED else NEVER_RETURNED, None
    if state == _RETURNED:
        status = SUCCESS
        with suppress(EOFError, ValueError):
            result = loads(data)
    step = None if step == _NO_STEP else step
    return Entry(time, _text(thread), step, _text(name), dict(loads(values)), status, result)


def _text(field: bytes) -> str:
    return field.rstrip(b"\0").decode()


def _abridged(values: Mapping[str, Any]) -> bytes:
    """Marshal values to fit an entry, leaving out the largest first."""
    short = {name: _abridge(value) for name, value in values.items()}
    while len(data := dumps(short)) > _VALUES_BYTES:
        whole = [name for name in short if short[name] is not _LEFT_OUT]
        if largest := max(whole, key=lambda name: len(repr(short[name])), default=None):
            short[largest] = _LEFT_OUT
        else:
            short.popitem()
    return data


def _abridge(value: Any) -> Any:
    """Shorten a value and convert it to types that marshal takes. A struct loses its zeros."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, str):
        return value[:_LONGEST_TEXT] + _LEFT_OUT * (len(value) > _LONGEST_TEXT)
    if isinstance(value, bytes):
        return value[:] if len(value) <= _LONGEST_BYTES else f"<{len(value):,} bytes>"
    if isinstance(value, dict):
        return {str(key): _abridge(item) for key, item in value.items() if item}
    if isinstance(value, list | tuple):
        items = [_abridge(item) for item in islice(value, _MOST_ITEMS)]
        return items + [_LEFT_OUT] * (len(value) > _MOST_ITEMS)
    return +value if isinstance(value, int) else show(value, _LONGEST_TEXT)
