"""Tracks a case's resources, to free them after the case and to prevent use after free."""

from collections.abc import Callable
from typing import TypeVar

from planrunner.core.errors import CheckFailed
from planrunner.engine.handles import Allocation, Handle

Owned = TypeVar("Owned", bound=Handle)


class Resources:
    """The resources that a case owns.

    Threads share it, relying on single dictionary operations being atomic.
    """

    def __init__(self) -> None:
        self._releases: dict[Handle, Callable[[int], object] | None] = {}
        self._children: dict[Handle, list[Handle]] = {}
        self._nodes: dict[int, Handle] = {}
        """Graph nodes by value, since a graph may have too many to search."""

    def own(self, handle: Owned, release: Callable[[int], object] | None) -> Owned:
        """Register a handle. If the plan does not free it, `release` is called with its value."""
        if handle.value:
            self._releases[handle] = release
            if handle.parent:
                self._children.setdefault(handle.parent, []).append(handle)
            if handle.kind == "node":
                self._nodes[handle.value] = handle
        elif not isinstance(handle, Allocation) or handle.size:
            raise CheckFailed("the call reported success and returned null")
        return handle

    def disown(self, handle: Handle) -> None:
        """Mark a handle and its dependents as freed by the plan."""
        if handle.value:
            handle.released = True
            self._releases.pop(handle, None)
            for child in self._children.pop(handle, ()):
                self.disown(child)

    def defer(self, clean_up: Callable[[], object]) -> None:
        self._releases[Handle("clean-up", 0)] = lambda _: clean_up()

    def release(self, handle: Handle) -> None:
        """Release it now and not after the case. A second call does nothing."""
        handle.released = True
        if release := self._releases.pop(handle, None):
            release(handle.value)

    def held(self) -> list[Handle]:
        """All that the case still owns, oldest first."""
        return list(self._releases)

    def live_at(self, value: int) -> Handle | None:
        return next((h for h in list(self._releases) if h.live and h.covers(value)), None)

    def handle_for(self, kind: str, value: int) -> Handle | None:
        if kind == "node":
            return node if (node := self._nodes.get(value)) and node.live else None
        held = list(self._releases)
        return next((h for h in held if h.value == value and h.kind == kind and h.live), None)

    def allocation_at(self, address: int) -> Allocation | None:
        held = (h for h in reversed(list(self._releases)) if isinstance(h, Allocation) and h.live)
        return next((h for h in held if h.covers(address) and h.kind != "registration"), None)

    def release_all(self) -> None:
        """Free everything, newest first, so that memory is unregistered before it is unmapped."""
        while self._releases:
            handle, release = self._releases.popitem()
            if release:
                release(handle.value)
