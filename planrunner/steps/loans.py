"""Ordinary memory that asynchronous work may still be using.

A runtime waits before it frees its own memory. Nothing would stop us unmapping ours under a copy.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

from planrunner.steps.handles import Allocation
from planrunner.steps.resources import Resources


class _Loan(NamedTuple):
    allocation: Allocation
    device: int
    stream: int


class Loans:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._lock = Lock()
        self._tickets: dict[_Loan, object] = {}
        """Lending again gives a new ticket, which a synchronise already under way cannot redeem."""

    def lend(self, allocation: Allocation, device: int, stream: int) -> None:
        """Once the work is queued."""
        if allocation.kind == "pageable":
            with self._lock:
                self._tickets[_Loan(allocation, device, stream)] = object()

    @contextmanager
    def synchronising(self, device: int, stream: int | None = None) -> Iterator[None]:
        """Around a wait for one stream, or for all of a device's."""
        with self._lock:
            due = [
                (loan, ticket)
                for loan, ticket in self._tickets.items()
                if loan.device == device and stream in (None, loan.stream)
            ]
        yield
        with self._lock:
            for loan, ticket in due:
                if self._tickets.get(loan) is ticket:
                    del self._tickets[loan]
        for allocation in {loan.allocation for loan, _ in due if loan.allocation.released}:
            self.free_when_returned(allocation)

    def free_when_returned(self, allocation: Allocation) -> None:
        with self._lock:
            if all(loan.allocation is not allocation for loan in self._tickets):
                self._resources.release(allocation)
