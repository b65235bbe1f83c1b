"""The supervisor's view of one worker: the jobs sent to it, and what became of the oldest."""

from __future__ import annotations

import pickle
import time
from collections import deque
from functools import partial
from importlib import import_module
from itertools import count

from planrunner.core import limits
from planrunner.core.records import RUNNER_TEST, CaseRecord, Status, StepOutline
from planrunner.core.text import one_line
from planrunner.core.units import Duration, format_bytes
from planrunner.engine.findings import Finding
from planrunner.engine.printed import output_left_in
from planrunner.executor.job import Job, Outcome
from planrunner.executor.post_mortem import conclude, likeliest_failure, recover, thread_positions
from planrunner.executor.processes import Child, Environment, wait_for_any
from planrunner.executor.traces import read_trace
from planrunner.executor.worker import (
    DISMISSAL,
    CaseReply,
    CaseRequest,
    Sequel,
    WorkerConfig,
    serve,
)
from planrunner.gpu.emulator.refusal import refusal

_BYTES_AHEAD = 4096
"""Less than any pipe holds, so that sending to a hung worker never blocks."""
_KILLED_FROM_OUTSIDE = (-9, -15)
"""SIGKILL and SIGTERM."""
_LAST_WORDS = 200
_MOST_TESTS_NAMED = 10
_numbers = count(1)


class Overdue(str):
    """A complaint that a worker is taking too long."""


class WorkerHandle:
    def __init__(self, config: WorkerConfig, env: Environment, startup_timeout: float) -> None:
        self.env = env
        self._scratch = config.scratch / f"worker-{next(_numbers)}"
        own = config.backend.own_part(env)
        self.child = Child(partial(serve, config, own, self._scratch), env, config.plugins)
        self.jobs: deque[Job] = deque()
        self.is_spent = False
        self.is_exiting = False
        self._sizes: deque[int] = deque()
        self._config = config
        self._startup_timeout = startup_timeout
        self._is_isolated = False
        self._answered = 0
        self._last: Outcome | None = None
        self._tests_run: dict[str, None] = {}
        self._ended_while_idle = False
        self._waiting_since = 0.0
        """When we began waiting for the first job to start, or for the worker to exit."""

    @property
    def is_busy(self) -> bool:
        return bool(self.jobs) or self.is_exiting

    @property
    def is_fresh(self) -> bool:
        return not (self._answered or self.jobs)

    @property
    def awaits_exit(self) -> bool:
        """Whether its isolated job has run, and now only awaits the worker's exit."""
        return self.is_exiting and self._is_isolated and bool(self.jobs)

    def suits(self, job: Job) -> bool:
        is_single_use = self._is_isolated or job.is_isolated
        return job.env == self.env and (self.is_fresh or not (is_single_use or self.is_exiting))

    def send(self, job: Job) -> bool:
        """Queue a job on the worker. False if too much is queued there already."""
        case, settings = job.case, job.settings
        serial = self._answered + len(self.jobs) + 1
        visible = settings.visible_gpus
        request = CaseRequest(
            serial=serial,
            test_id=case.test.test.id,
            names=case.names,
            threads=settings.threads,
            device=settings.device,
            timeout=job.timeout,
            may_fail=case.may_fail,
            is_isolated=job.is_isolated,
            gpus=None if visible is None else len(set(visible)),
        )
        message = pickle.dumps(tuple(request))
        if not self.jobs:
            self._waiting_since = time.monotonic()
        elif sum(self._sizes) + len(message) > _BYTES_AHEAD:
            return False
        self.child.send(message)
        self._is_isolated = job.is_isolated
        self.jobs.append(job)
        self._sizes.append(len(message))
        return True

    def dismiss(self) -> None:
        """Have an idle worker exit."""
        self._ended_while_idle = self.child.has_ended()
        self.child.send(DISMISSAL)
        self.is_exiting, self._waiting_since = True, time.monotonic()

    def receive(self) -> Outcome | None:
        """The oldest job's outcome. None if the worker is gone, or is going.

        An isolated job is not over until its worker has exited: `post_mortem` then gives it.
        """
        message = self.child.receive()
        if message is None:
            return None
        reply, job = CaseReply(*message), self.jobs[0]
        self._sizes.popleft()
        self._answered += 1
        self._waiting_since = time.monotonic()
        self._tests_run[job.case.test.test.id] = None
        record = job.case.record(Status.PASSED)
        if reply.record:
            reply.record.id, reply.record.params = record.id, record.params
            reply.record.repetition = record.repetition
            record = reply.record
        record.duration_s = reply.duration_s
        self._last = Outcome(job, record, reply.findings)
        if reply.sequel == Sequel.IS_SPENT:  # So no later case has overwritten its calls.
            self._add_trace(self._last)
        if reply.sequel != Sequel.GOES_ON:
            self.is_spent = reply.sequel == Sequel.IS_SPENT
            self.is_exiting = not self.is_spent
            if reply.has_numpy and self.child.is_forked:
                import_module("planrunner.core.numeric")  # so that later workers inherit the import
            if self.is_exiting and job.is_isolated:
                return None
        self.jobs.popleft()
        return self._last

    def has_exited(self, patience: float) -> bool:
        """Whether the worker has exited. It waits briefly, as the connection closes first."""
        return bool(wait_for_any([self.child], 0)) and self.child.wait(patience)

    def _running_since(self) -> float | None:
        serial, started = self.child.breadcrumbs.progress()
        return started if started and serial == self._answered + 1 else None

    def complaint(self) -> str | None:
        """Why the worker must be stopped, if it must."""
        now = time.monotonic()
        if (started := self._running_since()) is None:
            if now - self._waiting_since > self._startup_timeout:
                limit = Duration(self._startup_timeout)
                return Overdue(f"timed out after {limit} (--startup-timeout)")
        elif now - started > self.jobs[0].timeout:
            return Overdue(f"timed out after {Duration(self.jobs[0].timeout)}")
        if self.child.printed_bytes() > limits.PRINTED_BYTES:
            return f"stopped for printing more than {format_bytes(limits.PRINTED_BYTES)}"
        return None

    @property
    def seconds_on_first_job(self) -> float:
        return time.monotonic() - (self._running_since() or self._waiting_since)

    @property
    def _is_between_cases(self) -> bool:
        return self._answered > 0 and self.child.breadcrumbs.progress()[0] <= self._answered

    @property
    def was_killed_while_idle(self) -> bool:
        """Whether it was killed from outside between cases, as by the OOM killer."""
        was_idle = self._ended_while_idle if self.is_exiting else self._is_between_cases
        return was_idle and self.child.exit_status in _KILLED_FROM_OUTSIDE

    def _outline(self, job: Job) -> list[StepOutline]:
        return self._config.programs[job.case.test.test.id].outline

    def _add_trace(self, outcome: Outcome) -> Outcome:
        job, record, _ = outcome
        if record.status is not Status.SKIPPED:
            blamed = record.failure.thread if record.failure else None
            record.trace = read_trace(self.child.breadcrumbs, self._outline(job), blamed)
        return outcome

    def _take_output(self) -> str:
        return self.child.take_output() + output_left_in(self._scratch)

    def describe_first_job(self) -> str:
        """The oldest job's id, where its threads were and its last output. Stop the child first."""
        job, printed = self.jobs[0], self._take_output().strip()
        text = job.case.id + thread_positions(self.child.breadcrumbs.threads(), self._outline(job))
        return f"{text}; it last printed: {one_line(printed[-_LAST_WORDS:])}" if printed else text

    def _death(self, complaint: str | None, when: str, output: str) -> Finding:
        """Describe a worker's end. `complaint` is why we stopped it, or None if it died."""
        is_emulated = self._config.backend.name == "emulated"
        if is_emulated and (reason := refusal(self.child.exit_status, output)):
            return Finding(Status.SKIPPED, reason)
        message = (complaint or f"the worker {self.child.how_it_ended()}") + when
        if complaint and self.child.exit_status is None:
            message += f"\nThe worker {self.child.how_it_ended()}; later cases may suffer."
        return Finding(Status.ERROR, message)

    def post_mortem(self, complaint: str | None) -> Outcome:
        """The outcome of the job that the worker was running. Stop the child first."""
        if self.awaits_exit:
            return self._after_own_exit(complaint)
        job, started = self.jobs.popleft(), self._running_since()
        outline, output = self._outline(job), self._take_output()
        record, earlier = job.case.record(Status.ERROR), []
        record.duration_s = self.seconds_on_first_job
        record.output = output
        if started:
            earlier = recover(record, self.child.breadcrumbs, outline, self._config.machine)
            when = thread_positions(record.threads, outline) or " while cleaning up"
        elif self._last and self._is_between_cases:
            when = f" before this case began; the last that it ran was {self._last.job.case.id}"
        else:
            when = " while starting up, before the first step"
        death = self._death(complaint, when, output)._replace(
            failure=likeliest_failure(record.threads, outline), is_crash=bool(started)
        )
        outcome = Outcome(job, record, conclude(record, death, earlier))
        return outcome if self._is_between_cases else self._add_trace(outcome)

    def _after_own_exit(self, complaint: str | None) -> Outcome:
        assert self._last
        job, record, output = self.jobs.popleft(), self._last.record, self._take_output()
        record.output += output
        if self.child.exit_status == 0:
            return self._last
        death = self._death(complaint, " while exiting", output)._replace(is_crash=True)
        return self._add_trace(Outcome(job, record, conclude(record, death, [])))

    def bad_exit(self, complaint: str | None) -> CaseRecord | None:
        """A record for a stopped worker that exited badly. Any of its cases may be the cause."""
        if self.child.exit_status == 0 and not self._ended_while_idle:
            return None
        assert self._last
        output, tests, last = self._take_output(), list(self._tests_run), self._last.record
        when = " after its last case" if self._ended_while_idle else " while exiting"
        death = self._death(complaint, when, output)
        if death.status is Status.SKIPPED:
            return None  # The cases had finished all their work, and it was judged.
        named = ", ".join(tests[-_MOST_TESTS_NAMED:])
        if earlier := len(tests[:-_MOST_TESTS_NAMED]):
            named += f" and {earlier:,} more"
        return CaseRecord(
            f"{RUNNER_TEST}[exit after {last.id}]",
            Status.ERROR,
            message=f"{death.message}\nIt had run {named}. "
            "To find the case that causes this, give those tests `isolation: process`.",
            output=output,
            repetition=last.repetition,
            suspects=tests,
        )
