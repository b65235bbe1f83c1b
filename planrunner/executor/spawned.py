"""Runs a `spawn` step's process from the worker, and treats its failures as the case's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from planrunner.core import limits
from planrunner.core.errors import PlanMistake, RunnerStopped, Unsupported
from planrunner.core.records import Status, StepOutline, ThreadState
from planrunner.core.units import format_bytes
from planrunner.engine.barrier import Cancelled
from planrunner.engine.context import Context
from planrunner.engine.findings import Ending, Finding, Relayed
from planrunner.engine.metrics import Metrics, Series
from planrunner.engine.printed import labelled_excerpt, program_output
from planrunner.executor.post_mortem import likeliest_failure, thread_positions
from planrunner.executor.processes import Child, Environment, Link, Nested, wait_for_any
from planrunner.executor.traces import last_calls
from planrunner.gpu.emulator.refusal import refusal

_SECONDS_BETWEEN_LOOKS = 0.05


class SpawnReply(NamedTuple):
    findings: list[Finding]
    series: list[Series]
    checks: frozenset[int | None] = frozenset()
    skip_reason: str | None = None
    result: Any = None


def run_spawned(
    context: Context,
    outline: list[StepOutline],
    main: Callable[[Link], None],
    env: Environment,
    plugins: Sequence[Path],
    descriptors: Sequence[int],
) -> Any:
    """Run `main` in a new process. Return its `SpawnReply`'s result, or raise its failure."""
    with program_output(context.case.services.scratch, context.name) as (output, _):
        try:
            child = Child(main, env, plugins, nested=Nested(output, descriptors))
        except RunnerStopped as error:
            raise PlanMistake(str(error)) from None
        with closing(child):
            process = _Spawned(context, child, outline)
            try:
                reply = process.wait()
            finally:
                child.stop()
                context.case.output.append(printed := labelled_excerpt(output))
                process.show_threads([])
                process.show_calls()
                process.show_steps()
            return process.conclude(reply, printed)


class _Spawned:
    def __init__(self, context: Context, child: Child, outline: list[StepOutline]) -> None:
        self._context = context
        self._child = child
        self._outline = outline
        self._slots: dict[str, int | None] = {}
        breadcrumbs = context.case.services.breadcrumbs
        self._ring = breadcrumbs.ring(context.slot)
        self._earlier_calls = self._ring.entries(breadcrumbs.began)

    def wait(self) -> SpawnReply | None:
        """Wait for the process to exit. Only the case's timeout limits this."""
        child = self._child
        # A process that it started may keep the connection open.
        while not (wait_for_any([child], _SECONDS_BETWEEN_LOOKS) or child.has_ended()):
            self._look()
        reply: SpawnReply | None = child.receive() if wait_for_any([child], 0) else None
        while not child.wait(_SECONDS_BETWEEN_LOOKS):
            self._look()
        return reply

    def _look(self) -> None:
        if self._context.case.ending:
            raise Cancelled
        if self._child.printed_bytes() > limits.PRINTED_BYTES:
            raise PlanMistake(f"its process printed more than {format_bytes(limits.PRINTED_BYTES)}")
        self.show_threads(self._threads())
        self.show_calls()
        self.show_steps()

    def _our_name_for(self, thread: str) -> str:
        return thread.replace("thread 0", f"{self._context.name}.spawn", 1)

    def _threads(self) -> list[ThreadState]:
        threads = self._child.breadcrumbs.threads()
        return [replace(t, name=self._our_name_for(t.name)) for t in threads]

    def show_threads(self, threads: list[ThreadState]) -> None:
        """List the child's threads among the worker's, so that a timeout says where they are."""
        breadcrumbs = self._context.case.services.breadcrumbs
        steps = {thread.name: thread.step for thread in threads if thread.step is not None}
        for name in self._slots.keys() - steps.keys():
            if (slot := self._slots.pop(name)) is not None:
                breadcrumbs.remove_thread(slot)
        for name, step in steps.items():
            if name not in self._slots:
                self._slots[name] = breadcrumbs.add_thread(name)
            if (slot := self._slots[name]) is not None:
                breadcrumbs.mark(slot, step)

    def show_calls(self) -> None:
        """Append the child's calls to the spawning thread's trace, for the supervisor to read."""
        calls = [
            call._replace(thread=self._our_name_for(call.thread))
            for call in self._child.breadcrumbs.calls()
        ]
        self._ring.replace(last_calls(self._earlier_calls + calls, None, len(self._ring)))

    def show_steps(self) -> None:
        log = self._context.case.services.breadcrumbs.step_log
        log.absorb(self._child.breadcrumbs.step_log, len(self._outline))

    def conclude(self, reply: SpawnReply | None, printed: str) -> Any:
        context, case = self._context, self._context.case
        has_died = reply is None or self._child.exit_status != 0
        when = " while exiting" if reply else ""
        reply = reply or self._recover()
        case.metrics.absorb(reply.series)
        case.checks |= reply.checks
        findings, skip_reason = list(map(self._renamed, reply.findings)), reply.skip_reason
        if has_died:
            if context.machine.backend == "emulated" and (
                reason := refusal(self._child.exit_status, printed)
            ):
                skip_reason = reason
            else:
                findings.insert(0, self._death(when))
        for finding in findings[:-1]:
            case.end(Ending(Relayed(finding), context.step, context.name, context.trail))
        if findings:
            raise Relayed(findings[-1])
        if skip_reason is not None:
            raise Unsupported(skip_reason)
        return reply.result

    def _recover(self) -> SpawnReply:
        breadcrumbs = self._child.breadcrumbs
        findings = [note for note in breadcrumbs.notes() if isinstance(note, Finding)]
        return SpawnReply(findings, Metrics.recover(breadcrumbs).measured())

    def _renamed(self, finding: Finding) -> Finding:
        thread = finding.failure.thread
        failure = replace(finding.failure, thread=thread and self._our_name_for(thread))
        return finding._replace(failure=failure)

    def _death(self, when: str) -> Finding:
        threads, has_started = self._threads(), bool(self._child.breadcrumbs.progress()[1])
        when = when or thread_positions(threads, self._outline)
        when = when or (" while cleaning up" if has_started else " while starting up")
        message = f"the spawned process {self._child.how_it_ended()}{when}"
        failure = likeliest_failure(threads, self._outline)
        return Finding(Status.ERROR, message, failure, is_crash=has_started)
