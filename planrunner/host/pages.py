"""Arithmetic on pages and address ranges, and the rules that every host shares."""

from __future__ import annotations

import threading
from bisect import bisect_right, insort
from typing import Generic, TypeVar

from planrunner.core.errors import CallFailed
from planrunner.core.machine import Machine
from planrunner.core.memory import view

Value = TypeVar("Value")


def round_up(value: int, unit: int) -> int:
    return value + -value % unit


def pages_touched(address: int, size: int, page_size: int) -> range:
    """The address of each page that holds a byte of the range."""
    start = address - address % page_size
    return range(start, round_up(address + size, page_size) if size > 0 else start, page_size)


def touch_pages(address: int, size: int, page_size: int) -> None:
    """Write one byte of each page back to itself, never outside the range."""
    memory = view(address, size)
    for sample in (slice(1), slice(-address % page_size, None, page_size)):
        memory[sample] = bytes(memory[sample])


def check_move_target(machine: Machine, node: int) -> None:
    """Refuse a node with the status that `move_pages` gives."""
    if node in machine.memory_nodes:
        return
    target = machine.node(node)
    if target and target.total_bytes:
        raise CallFailed("move_pages", "EACCES", f"this process may not use node {node}")
    raise CallFailed("move_pages", "ENODEV", f"there is no memory on node {node}")


class AddressMap(Generic[Value]):
    """Ranges that do not overlap, each found by any address inside it. Safe across threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._starts: list[int] = []
        self._entries: dict[int, tuple[int, Value]] = {}

    def add(self, start: int, size: int, value: Value) -> None:
        with self._lock:
            insort(self._starts, start)
            self._entries[start] = (start + size, value)

    def find(self, address: int, size: int = 1) -> Value | None:
        """The value of a range that overlaps this one, if there is one."""
        with self._lock:
            index = bisect_right(self._starts, address + size - 1)
            if not index:
                return None
            end, value = self._entries[self._starts[index - 1]]
            return value if address < end else None

    def remove(self, start: int) -> Value:
        with self._lock:
            if start not in self._entries:
                raise CallFailed("munmap", "EINVAL", f"no allocation starts at {start:#x}")
            del self._starts[bisect_right(self._starts, start) - 1]
            return self._entries.pop(start)[1]
