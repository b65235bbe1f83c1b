"""What steps ask of a host.

A call that the system refuses raises `CallFailed`, with the name of the errno as its status.
A feature that is missing here raises `Unsupported`, with the reason from `Machine.blocked`.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

from planrunner.core.machine import Machine

UNKNOWN_NODE = -1


class Mode(IntEnum):
    """Memory policy modes, with Linux's numbers."""

    DEFAULT = 0
    PREFERRED = 1
    BIND = 2
    INTERLEAVE = 3
    LOCAL = 4
    PREFERRED_MANY = 5
    WEIGHTED_INTERLEAVE = 6


@dataclass(frozen=True, slots=True)
class Policy:
    mode: Mode = Mode.DEFAULT
    nodes: tuple[int, ...] = ()
    """Sorted. Empty for default and local."""
    flags: int = field(default=0, compare=False, repr=False)
    """Linux's mode flags, which only an inherited policy can have."""


@dataclass(frozen=True, slots=True)
class Location:
    cpu: int
    node: int | None


@dataclass(frozen=True, slots=True)
class Usage:
    rss_bytes: int
    open_files: int
    threads: int


class Host(Protocol):
    """A host. Policy and CPUs are per thread, and any thread may call any method."""

    machine: Machine
    """The machine as found at start-up. A real host knows of no GPUs."""

    def set_policy(self, policy: Policy) -> None:
        """Set this thread's policy. As in the kernel, unusable nodes are silently dropped."""

    def get_policy(self) -> Policy: ...

    def run_on(self, cpus: Sequence[int]) -> None:
        """Set this thread's CPUs. As in the kernel, unusable CPUs are silently dropped.

        CPUs of several processor groups are `Unsupported`.
        """

    def allowed_cpus(self) -> tuple[int, ...]: ...

    def current(self) -> Location: ...

    def capture_thread_state(self) -> Callable[[], None]:
        """A function that gives a thread started by this one its policy and CPUs."""

    def allocate(self, size: int, policy: Policy | None = None, huge_pages: bool = False) -> int:
        """Map fresh, untouched, page-aligned memory. With no policy, the writer's decides.

        If small pages come in place of huge ones, the next call on that memory is `Unsupported`.
        """

    def range_policy(self, address: int) -> Policy | None:
        """The policy that `allocate` really set at an address, or None if that cannot be read."""

    def release(self, address: int, size: int) -> None: ...

    def populate(self, address: int, size: int) -> None:
        """Make every page of a range resident, as pinning does. The contents stay."""

    def note_write(self, address: int, size: int) -> None:
        """The calling thread is about to write this range."""

    def page_nodes(self, address: int, size: int) -> array[int]:
        """The node of each page that a range touches, or `UNKNOWN_NODE`. The type code is `i`."""

    def move(self, address: int, size: int, node: int) -> None:
        """Move every page that a range touches. Pages written later follow the earlier policy."""

    def pci_node(self, pci: str) -> int | None:
        """The node of a PCI device, given its full address, or None if that is unknown."""

    def usage(self) -> Usage:
        """The resource usage of this real process, even on a simulated host."""
