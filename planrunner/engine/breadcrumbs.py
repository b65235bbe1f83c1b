"""A running case's threads, steps, last calls and findings, in memory that outlasts a crash."""

import io
import mmap
import pickle
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from heapq import heappop, heappush
from threading import Lock
from typing import Any

from planrunner.core import limits
from planrunner.core.records import ThreadState
from planrunner.core.units import MiB
from planrunner.engine.step_log import StepLog
from planrunner.gpu.trace import ENTRY_BYTES, Entry, Ring, read_entries, trace_other_threads

_HEADER = struct.Struct("qd")
_BEGAN = struct.Struct("d")
_NAME = struct.Struct("60p")
_UNUSED, _NO_STEP = 0, 1
_FIRST_STEP = 2
_RUNNER = -1
"""The index of the runner's ring among the threads' rings."""
_NOTES_LENGTH = struct.Struct("q")
_NAMES_AT = _HEADER.size + 4 * limits.THREADS
_BEGAN_AT = _NAMES_AT + _NAME.size * limits.THREADS
_RINGS_AT = _BEGAN_AT + _BEGAN.size
_LONG_RINGS, _LONG_RING, _SHORT_RING = 17, 32, 2
"""The runner and the first 16 threads get long rings. The rest hold one step and its call."""


def _start_of_ring(number: int) -> int:
    long_rings = min(number, _LONG_RINGS)
    return _RINGS_AT + ENTRY_BYTES * (long_rings * _LONG_RING + (number - long_rings) * _SHORT_RING)


_POSITION = struct.Struct("qq48x")
"""A native loop's step and pass, each from 1. Threads that shared a cache line would slow down."""
_RINGS_END = _start_of_ring(1 + limits.THREADS)
_POSITIONS_AT = _RINGS_END + -_RINGS_END % _POSITION.size
_NOTES_LENGTH_AT = _POSITIONS_AT + _POSITION.size * limits.THREADS
_NOTES_AT = _NOTES_LENGTH_AT + _NOTES_LENGTH.size
_NOTES_BYTES = 2 * MiB
"""Enough for about 40,000 samples of a metric."""
_NOTES_END = _NOTES_AT + _NOTES_BYTES
_KEPT_FOR_FAILURES = MiB // 4


class Breadcrumbs:
    SIZE = _NOTES_END + StepLog.SIZE

    def __init__(self, memory: mmap.mmap) -> None:
        self._memory = memory
        self._steps = memoryview(memory)[_HEADER.size : _NAMES_AT].cast("i")
        self.step_log = StepLog(memory, _NOTES_END)
        self._lock = Lock()
        self._slots_used = 0
        self._free_slots: list[int] = []
        self._rings: dict[int, Ring] = {}

    def close(self) -> None:
        self._steps.release()
        self._memory.close()

    def begin(self, serial: int) -> None:
        """The worker has taken a case, and is getting the GPU ready for it."""
        _NOTES_LENGTH.pack_into(self._memory, _NOTES_LENGTH_AT, 0)
        _BEGAN.pack_into(self._memory, _BEGAN_AT, time.perf_counter())
        if not self._rings:
            trace_other_threads(self.ring(_RUNNER))
        _HEADER.pack_into(self._memory, 0, serial, 0.0)

    def start_clock(self, serial: int) -> None:
        _HEADER.pack_into(self._memory, 0, serial, time.monotonic())

    def progress(self) -> tuple[int, float]:
        """The current case's serial number, and when its steps began (0.0 if not yet)."""
        serial, started = _HEADER.unpack_from(self._memory)
        return serial, started

    @property
    def began(self) -> float:
        """When the worker took the case, by the clock of its calls."""
        return float(_BEGAN.unpack_from(self._memory, _BEGAN_AT)[0])

    def ring(self, slot: int) -> Ring:
        if slot not in self._rings:
            places = range(_start_of_ring(slot + 1), _start_of_ring(slot + 2), ENTRY_BYTES)
            self._rings[slot] = Ring(self._memory, places)
        return self._rings[slot]

    def calls(self) -> list[Entry]:
        """The calls of this case that the rings still hold, in no particular order."""
        places = range(_RINGS_AT, _RINGS_END, ENTRY_BYTES)
        return list(read_entries(self._memory, places, self.began)) if self.began else []

    def note(self, note: object, *, is_failure: bool = False) -> None:
        """Store a note until the next case begins, if there is room."""
        data = pickle.dumps(note)
        limit = _NOTES_END - (0 if is_failure else _KEPT_FOR_FAILURES)
        with self._lock:
            start = self._end_of_notes()
            if (end := start + len(data)) <= limit:
                self._memory[start:end] = data
                _NOTES_LENGTH.pack_into(self._memory, _NOTES_LENGTH_AT, end - _NOTES_AT)

    def notes(self) -> list[Any]:
        data = self._memory[_NOTES_AT : self._end_of_notes()]
        file, notes = io.BytesIO(data), []
        # A crashing runtime may have overwritten the notes.
        with suppress(Exception):
            while file.tell() < len(data):
                notes.append(pickle.load(file))
        return notes

    def _end_of_notes(self) -> int:
        length: int = _NOTES_LENGTH.unpack_from(self._memory, _NOTES_LENGTH_AT)[0]
        return _NOTES_AT + length

    def add_thread(self, name: str) -> int | None:
        """Give the thread's slot, or None if there are too many threads."""
        with self._lock:
            if self._free_slots:
                slot = heappop(self._free_slots)  # The lowest have the long rings.
            elif self._slots_used < limits.THREADS:
                slot = self._slots_used
                self._slots_used += 1
            else:
                return None
        _NAME.pack_into(self._memory, _NAMES_AT + slot * _NAME.size, name.encode(errors="replace"))
        self._steps[slot] = _NO_STEP
        return slot

    def mark(self, slot: int, step: int) -> None:
        self._steps[slot] = _FIRST_STEP + step

    @contextmanager
    def native_position(self, slot: int) -> Iterator[int]:
        """Yield the address at which a native loop records its step and pass."""
        from ctypes import addressof, c_char

        offset = _POSITIONS_AT + slot * _POSITION.size
        yield addressof(c_char.from_buffer(self._memory, offset))
        _POSITION.pack_into(self._memory, offset, 0, 0)

    def remove_thread(self, slot: int) -> None:
        self._steps[slot] = _UNUSED
        with self._lock:
            heappush(self._free_slots, slot)

    def threads(self) -> list[ThreadState]:
        states = []
        for slot, mark in enumerate(self._steps):
            if mark != _UNUSED:
                (name,) = _NAME.unpack_from(self._memory, _NAMES_AT + slot * _NAME.size)
                step = mark - _FIRST_STEP if mark >= _FIRST_STEP else None
                state = ThreadState(name.decode(errors="replace"), step, "running")
                at, number = _POSITION.unpack_from(
                    self._memory, _POSITIONS_AT + slot * _POSITION.size
                )
                states.append(
                    replace(state, step=at - 1, native_pass=number) if at and number else state
                )
        return sorted(states, key=lambda state: (len(state.name), state.name))
