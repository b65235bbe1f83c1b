"""The barrier at which sibling threads wait for each other."""

from array import array
from threading import Condition

from planrunner.core.errors import PlanMistake


class Cancelled(BaseException):
    """Another thread has ended the case. Like KeyboardInterrupt, no step should catch it."""


class Barrier:
    """A barrier whose cancellation, unlike `threading.Barrier`'s, spares released threads."""

    native_address = 0
    """The address of the words that native loops use as a barrier. 0 if there are no siblings."""

    def __init__(self, parties: int) -> None:
        self._words = array("q", [parties, 0, False])
        """The parties, the arrivals so far, and whether a thread has departed."""
        self.native_address = self._words.buffer_info()[0]
        self._parties = parties
        self._changed = Condition()
        self._generation = 0
        self._waiting = 0
        self._name = ""
        self._departed: str | None = None
        self._cancelled = False

    def wait(self, name: str = "") -> None:
        with self._changed:
            if self._waiting and name != self._name:
                raise PlanMistake(
                    f"threads wait at two barriers, {self._name or 'an unnamed one'} and "
                    f"{name or 'an unnamed one'}, so neither can open"
                )
            self._name = name
            self._waiting += 1
            generation = self._generation
            if self._waiting == self._parties:
                self._waiting = 0
                self._generation += 1
                self._changed.notify_all()
            while generation == self._generation:
                if self._cancelled:
                    raise Cancelled
                if self._departed:
                    raise PlanMistake(
                        f"{self._departed} ended without reaching this barrier; "
                        "every sibling thread must reach it"
                    )
                self._changed.wait()

    def depart(self, thread: str) -> None:
        with self._changed:
            self._departed = self._departed or thread
            self._words[-1] = True
            self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self._cancelled = True
            self._changed.notify_all()


class NoSiblings(Barrier):
    """A no-op barrier for a thread that has no siblings, as in most cases."""

    def __init__(self) -> None:
        pass

    def wait(self, name: str = "") -> None:
        pass

    def depart(self, thread: str) -> None:
        pass

    def cancel(self) -> None:
        pass
