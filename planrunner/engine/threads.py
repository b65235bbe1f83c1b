"""Groups of real threads that start together.

They are not `threading.Thread`s, whose handshakes at start and join would be felt in a small case.
"""

import time
from _thread import get_native_id, start_new_thread
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from planrunner.core import limits
from planrunner.core.errors import CallFailed, CheckFailed, PlanMistake, Unsupported
from planrunner.engine.barrier import Barrier, Cancelled, NoSiblings
from planrunner.engine.context import Context
from planrunner.engine.findings import Ending
from planrunner.engine.state import CaseState
from planrunner.expressions import Scope
from planrunner.gpu import trace
from planrunner.hip.resources import PER_THREAD

Body = Callable[[Context], Any]
_leaving: deque[int] = deque(maxlen=limits.THREADS)
"""Threads that have finished, but that the system may still be counting."""
_SECONDS_TO_LEAVE = 2.0


def wait_until_finished_threads_are_gone() -> None:
    deadline = time.monotonic() + _SECONDS_TO_LEAVE
    for thread in _leaving.copy():
        while Path(f"/proc/self/task/{thread}").exists() and time.monotonic() < deadline:
            time.sleep(0.0002)
        with suppress(ValueError):  # A sibling has already removed it.
            _leaving.remove(thread)


class ThreadGroup:
    """A fresh thread for each scope, since policy, CPUs and current device belong to a thread."""

    def __init__(
        self, case: CaseState, scopes: Sequence[Scope], parent: Context | None, device: int | None
    ) -> None:
        self._case = case
        self._device = device
        self._barrier = Barrier(len(scopes)) if len(scopes) > 1 else NoSiblings()
        self._inherit = case.services.host.capture_thread_state()
        self._contexts = [self._new_context(n, scope, parent) for n, scope in enumerate(scopes)]
        self._unfinished = set(self._contexts)
        self._news: SimpleQueue[None] = SimpleQueue()
        self.results: list[Any] = [None] * len(scopes)

    def _new_context(self, number: int, scope: Scope, parent: Context | None) -> Context:
        name = f"{parent.name}.{number}" if parent else f"thread {number}"
        slot = self._case.services.breadcrumbs.add_thread(name)
        if slot is None:
            raise PlanMistake(f"a case may have at most {limits.THREADS:,} threads at once")
        context = Context(self._case, name, scope, self._barrier, slot)
        context.base = parent.base if parent else 0
        self._case.threads[context] = None
        return context

    def run(
        self,
        body: Body,
        patience: Callable[[], float | None] = lambda: None,
        first: Callable[[], None] | None = None,
    ) -> bool:
        """Start every thread, wait for them, and return whether they all ended.

        patience: Returns how many more seconds to wait, or None to wait for ever.
        first: A function that each thread calls first.
        """
        self._case.on_end(self._wake)
        for number in range(len(self._contexts)):
            try:
                start_new_thread(self._live, (number, body, first))
            except RuntimeError:
                raise PlanMistake(
                    f"the system refused to start thread {number:,}; "
                    "use fewer, or raise `ulimit -u` or the container's limit on processes"
                ) from None
        while self._unfinished:
            try:
                self._news.get(timeout=patience())
            except Empty:
                break
        self._case.forget(self._wake)
        if not self._case.ending:
            for context in self._contexts:
                del self._case.threads[context]
        return not self._unfinished

    def _wake(self) -> None:
        self._barrier.cancel()
        self._news.put(None)

    def _live(self, number: int, body: Body, first: Callable[[], None] | None) -> None:
        context = self._contexts[number]
        context.state = "running"
        trace.current.log = (self._case.services.breadcrumbs.ring(context.slot), context)
        try:
            if first:
                first()
            self._inherit()
            if self._device is not None:
                context.use_device(self._device)
            self._barrier.wait()
            self.results[number] = body(context)
            context.state = "finished"
        except Cancelled:
            context.state = "cancelled"
        except BaseException as error:
            context.state = "failed"
            if isinstance(error, CheckFailed) and context.expects_status:
                self._case.tainted = True  # What the call did is not known.
            self._case.end(Ending(error, context.step, context.name, context.trail))
        if context.per_thread_streams:  # They are destroyed as the thread exits.
            context.defer(wait_until_finished_threads_are_gone)
        self._barrier.depart(context.name)
        del trace.current.log  # Its ring is reused along with its slot.
        self._case.services.breadcrumbs.remove_thread(context.slot)
        _leaving.append(get_native_id())
        self._unfinished.discard(context)
        if not self._unfinished:
            self._news.put(None)
        _outlive_its_streams(context)


def _outlive_its_streams(context: Context) -> None:
    """Wait for the per-thread streams before this thread exits.

    ROCm then forgets them, and no later synchronise waits for them. The thread has already been
    reported as finished, since its stream may be held until then.
    """
    for device in context.per_thread_streams:
        # A fault also shows when the case synchronises the GPU.
        with suppress(CallFailed, Unsupported):
            context.gpu.call("hipSetDevice", device=device)
            context.gpu.call("hipStreamSynchronize", stream=PER_THREAD)
