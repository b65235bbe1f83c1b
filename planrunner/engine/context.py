"""One thread of a case, and the interpreter that runs steps on it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from planrunner.core.errors import CallFailed, CheckFailed, PlanMistake
from planrunner.engine.arguments import ANY_ERROR, SUCCESS, parse_statuses
from planrunner.engine.barrier import Barrier, Cancelled
from planrunner.engine.captures import last_captured
from planrunner.engine.devices import Devices
from planrunner.engine.handles import Allocation, Buffer, Handle
from planrunner.engine.program import Block, Instruction
from planrunner.engine.results import check_result
from planrunner.engine.state import CaseState
from planrunner.engine.traced_steps import run_traced
from planrunner.engine.trail import Label, Trail
from planrunner.expressions import Scope
from planrunner.gpu.protocol import Gpu
from planrunner.hip.resources import PER_THREAD
from planrunner.hip.table import CALLS

Result = TypeVar("Result")

_KEPT_BY_GRAPHS = ("function", "array")


class Context:
    """The state of one thread of a case. It is the first argument of every step."""

    def __init__(
        self, case: CaseState, name: str, scope: Scope, barrier: Barrier, slot: int
    ) -> None:
        self.case = case
        self.host = case.services.host
        self.machine = case.services.machine
        self.resources = case.resources
        self.name = name
        self.scope = scope
        self.barrier = barrier
        self.slot = slot
        self.device = 0
        self.step: int | None = None
        """The index of the running step in the test's outline."""
        self.base = 0
        """Where in that outline the running procedure starts."""
        self.trail: Trail = ()
        """The enclosing labels and passes. Like `step`, it stays as it was after an exception."""
        self.state = "cancelled"  # until its thread starts
        self.expects_status = False
        self._step_name = ""
        self._imported_from: Path | None = None
        self.has_runtime_state = False
        """The plan has left a last error or a context on this thread, which `aside` preserves."""
        self.per_thread_streams: set[int] = set()
        """The GPUs on which this thread has used its own stream."""
        self._in_use: list[Allocation] = []

    @cached_property
    def devices(self) -> Devices:
        if self.case.services.devices is None:
            raise PlanMistake("this step uses the GPU; declare it with @step(..., gpu=True)")
        return self.case.services.devices

    @cached_property
    def gpu(self) -> Gpu:
        return self.devices.gpu

    def use_device(self, device: int) -> None:
        """Make a device this thread's current one."""
        if 0 <= device < len(self.machine.gpus):
            self.devices.prepare(device)
        # Not by `call`, which during a capture makes a further call that would clear its error.
        self.gpu.invoke(CALLS["hipSetDevice"], {"device": device})
        self.device = device
        self.case.devices_used.add(device)

    @contextmanager
    def on_device(self, device: int | None) -> Iterator[int]:
        """Make `device` current for the block, unless it is None, and then restore the old one."""
        home = self.device
        if device is None or device == home:
            yield home
            return
        self.use_device(device)
        try:
            yield device
        finally:
            self.use_device(home)

    def aside(self, calls: Callable[[], Result]) -> Result:
        """Make the runner's own calls, on another thread if they could affect the plan.

        Before ROCm 7 even a success overwrites the thread's last error, and on NVIDIA a change of
        device replaces its current context.
        """
        if not self.has_runtime_state:
            return calls()
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(max_workers=1) as thread:
            thread.submit(self.gpu.call, "hipSetDevice", device=self.device).result()
            return thread.submit(calls).result()

    def path(self, name: str) -> Path:
        """A file that the running step names, relative to the plan or imported file that has it."""
        return (self._imported_from or self.case.folder) / name

    def defer(self, clean_up: Callable[[], object]) -> None:
        """Call this after the case's last step, unless its process is ended instead."""
        self.resources.defer(clean_up)

    def run(self, block: Block, scope: Scope) -> None:
        outer_scope, outer_step, trail = self.scope, self.step, self.trail
        breadcrumbs = self.case.services.breadcrumbs
        self.scope, log = scope, breadcrumbs.step_log
        for instruction in block:
            if self.case.ending:
                raise Cancelled
            self.step = step = self.base + instruction.offset
            breadcrumbs.mark(self.slot, step)
            if instruction.label:
                self.trail = (*trail, Label(instruction.label, scope))
            if instruction.condition is None or instruction.condition.holds(scope):
                log.ran(step)
                result = self._execute(instruction)
                if instruction.bind:
                    scope[instruction.bind] = result
            else:
                log.passed_over(step)
            self.trail = trail
        self.scope = outer_scope
        if outer_step is not None:
            self.at(outer_step)

    def at(self, step: int) -> None:
        self.step = step
        self.case.services.breadcrumbs.mark(self.slot, step)

    def _execute(self, instruction: Instruction) -> Any:
        step, scope = instruction.step, self.scope
        given = {}
        for name, value in instruction.arguments.items():  # Quicker than a comprehension.
            given[name] = value.evaluate(scope)
        arguments = step.convert(given)
        expected = instruction.expect_status
        statuses = parse_statuses(expected.evaluate(scope)) if expected else None
        self.expects_status = statuses is not None and step.name.startswith("hip.")
        self._step_name, self._imported_from = step.name, instruction.folder
        for parameter in step.handle_parameters:
            self.admit(parameter.name, arguments[parameter.python_name])
        function = step.function if step.traced_arguments is None else partial(run_traced, step)
        if statuses is None:
            result = function(self, **arguments)
        else:
            self.has_runtime_state |= self.expects_status
            result = _expecting(statuses, partial(function, self, **arguments))
        if not step.is_built_in:
            check_result(step, result, is_kept=instruction.bind is not None)
        while self._in_use:
            self._in_use.pop().users.discard(self)
        if step.is_check or statuses:
            self.case.note_check(self.step)
        return result

    @contextmanager
    def freeing(self, buffer: Buffer) -> Iterator[None]:
        """Wrap the call that frees a buffer. No other thread may be using it, or start to."""
        allocation = buffer.allocation
        was_released, allocation.released = allocation.released, True
        try:
            if allocation.users - {self}:
                raise PlanMistake("another thread is using this buffer; put a barrier before this")
            yield
        except CallFailed:
            allocation.released = was_released
            raise

    def note_queued(self, handles: Iterable[Handle], stream: Handle) -> None:
        """Record that work just queued on a stream, or captured from it, uses these handles."""
        case = self.case
        if case.captures:
            handles = [h for h in handles if isinstance(h, Buffer) or h.kind in _KEPT_BY_GRAPHS]
            if handles and (captured := last_captured(self.gpu, self.resources, stream)):
                graph, node = captured
                case.graphs[graph].add(node, handles)
                return
        for each in handles:
            if isinstance(each, Buffer):
                case.in_flight.note_queued(each.allocation, *self.queue_of(stream))

    def queue_of(self, stream: Handle) -> tuple[int, Hashable]:
        """A key for a stream: its GPU and its identity. `per_thread` differs for each thread."""
        return self.device_of(stream), self if stream.value == PER_THREAD else stream.value

    def device_of(self, handle: Handle) -> int:
        return self.device if handle.device is None else handle.device

    def _needs_only_addresses(self) -> bool:
        """Whether this step builds a graph, or is a negative test."""
        name = self._step_name
        is_captured = bool(self.case.captures) and name.startswith(("hip.", "kernel."))
        return is_captured or self.expects_status or "graph_" in name or name == "hip.call"

    def admit(self, name: str, handle: Handle | None, is_touched: bool = True) -> None:
        """Check a handle before use.

        A raw or freed one is allowed only in a negative test, and only if it is harmless.
        """
        if isinstance(handle, Buffer):
            # Register before reading `live`. `freeing` does the reverse, so one always sees the
            # other.
            handle.allocation.users.add(self)
            self._in_use.append(handle.allocation)
            if handle.allocation.reservation and is_touched and not self.expects_status:
                handle.allocation.reservation.admit(name, handle)
            if handle.allocation.awaits_launch and not self._needs_only_addresses():
                raise PlanMistake(
                    f"{name} has memory only from the launch of the graph that allocates it "
                    "until it is freed, and has none now"
                )
        elif handle and handle.value == PER_THREAD and handle.kind == "stream":
            self.per_thread_streams.add(self.device)
        if handle is None or handle.live:
            return
        if not self.expects_status:
            what = "is a raw handle" if handle.kind == "raw" else "was already freed"
            raise PlanMistake(f"{name} {what}; only a hip.* step with expect_status may take it")
        if self.resources.live_at(handle.value) or self.devices.is_private(handle.value):
            raise PlanMistake(
                f"{name} is not live, but its address {handle.value:#x} belongs to something "
                "that is; make this call before anything else is allocated"
            )
        self.case.tainted = True


def _expecting(statuses: list[str], call: Callable[[], Any]) -> Any:
    try:
        result, status, outcome = call(), SUCCESS, "the call succeeded"
    except CallFailed as error:
        if error.is_incidental:
            raise
        result, status, outcome = error.result, error.status, str(error)
    if status not in statuses and (status == SUCCESS or ANY_ERROR not in statuses):
        wanted = " or ".join(statuses)
        raise CheckFailed(f"{outcome}, wanted {wanted}", expected=wanted, actual=status)
    return result
