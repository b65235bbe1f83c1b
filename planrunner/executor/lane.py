"""The supervisor's view of one worker: the jobs in its hands, and what became of the first."""

from __future__ import annotations

import pickle
import time
from collections import deque
from functools import partial
from importlib import import_module

from planrunner.core import limits
from planrunner.core.records import CaseRecord, Status
from planrunner.core.units import Duration, format_bytes
from planrunner.executor.job import Job
from planrunner.executor.processes import Child, Environment
from planrunner.executor.whereabouts import likeliest_failure, whereabouts
from planrunner.executor.worker import Briefing, Order, Report, serve

_BYTES_AHEAD = 4096
"""Less than any pipe holds, so that sending to a hung worker never blocks."""
_KILLED_FROM_OUTSIDE = (-9, -15)
"""SIGKILL and SIGTERM."""


class Lane:
    def __init__(self, briefing: Briefing, env: Environment, startup_timeout: float) -> None:
        self.env = env
        self.child = Child(partial(serve, briefing, env), env, briefing.plugins)
        self.jobs: deque[Job] = deque()
        self.holds_nothing = False
        """No GPU and no memory, so that no later case need wait for the worker to be gone."""
        self._sizes: deque[int] = deque()
        self._briefing = briefing
        self._startup_timeout = startup_timeout
        self._is_isolated = False
        self._answered = 0
        self._last_answered = ""
        self._first_job_since = 0.0

    def suits(self, job: Job) -> bool:
        is_fresh = not (self._answered or self.jobs)
        return job.env == self.env and (is_fresh or not (self._is_isolated or job.is_isolated))

    def send(self, job: Job) -> bool:
        """False if too much is waiting already."""
        case, settings = job.case, job.settings
        serial = self._answered + len(self.jobs) + 1
        visible = settings.visible_gpus
        order = Order(
            serial=serial,
            test_id=case.test.test.id,
            names=case.names,
            threads=settings.threads,
            device=settings.device,
            timeout=job.timeout,
            may_fail=bool(case.xfails),
            gpus=None if visible is None else len(set(visible)),
        )
        message = pickle.dumps(tuple(order))
        if not self.jobs:
            self._first_job_since = time.monotonic()
        elif sum(self._sizes) + len(message) > _BYTES_AHEAD:
            return False
        self.child.send(message)
        self._is_isolated = job.is_isolated
        self.jobs.append(job)
        self._sizes.append(len(message))
        return True

    def receive(self) -> tuple[Job, CaseRecord, bool] | None:
        """The first job, its record, and whether the worker is spent. None if the worker died."""
        message = self.child.receive()
        if message is None:
            return None
        report, job = Report(*message), self.jobs.popleft()
        self._sizes.popleft()
        self._answered += 1
        self._last_answered = job.case.id
        self._first_job_since = time.monotonic()
        record = job.case.record(Status.PASSED)
        if report.record:
            report.record.id, report.record.params = record.id, record.params
            report.record.repetition = record.repetition
            record = report.record
        record.duration_s = report.duration_s
        traits = job.case.test.test.traits
        self.holds_nothing = self._is_isolated and not (
            report.is_last or traits.uses_gpu or self.env
        )
        is_spent = report.is_last or self._is_isolated
        if is_spent and report.has_numpy:
            import_module("planrunner.core.numeric")  # so that its successors fork with it
        return job, record, is_spent

    def _running_since(self) -> float | None:
        serial, started = self.child.breadcrumbs.progress()
        return started if started and serial == self._answered + 1 else None

    def complaint(self) -> str | None:
        """Why the first job must be stopped, if it must."""
        now, timeout = time.monotonic(), self.jobs[0].timeout
        if (started := self._running_since()) is None:
            if now - self._first_job_since > self._startup_timeout:
                limit = Duration(self._startup_timeout)
                return f"timed out after {limit} (--startup-timeout)"
        elif now - started > timeout:
            return f"timed out after {Duration(timeout)}"
        if self.child.printed_bytes() > limits.PRINTED_BYTES:
            return f"stopped for printing more than {format_bytes(limits.PRINTED_BYTES)}"
        return None

    @property
    def is_in_a_case(self) -> bool:
        return self._running_since() is not None

    @property
    def _is_between_cases(self) -> bool:
        return self._answered > 0 and self.child.breadcrumbs.progress()[0] <= self._answered

    @property
    def was_killed_while_idle(self) -> bool:
        """From outside, as by the OOM killer, which is no case's fault. A crash is always news."""
        return self._is_between_cases and self.child.exit_status in _KILLED_FROM_OUTSIDE

    def describe_first_job(self) -> str:
        outline = self._briefing.programs[self.jobs[0].case.test.test.id].outline
        return self.jobs[0].case.id + whereabouts(self.child.breadcrumbs.threads(), outline)

    def post_mortem(self, complaint: str | None) -> tuple[Job, CaseRecord]:
        """Once the child is stopped. With no complaint, it died by itself."""
        job, started = self.jobs.popleft(), self._running_since()
        outline = self._briefing.programs[job.case.test.test.id].outline
        threads = self.child.breadcrumbs.threads()
        what = complaint or f"the worker {self.child.how_it_ended()}"
        if self._is_between_cases:
            what += f" before this case began; the last that it ran was {self._last_answered}"
        elif not threads:
            what += " while cleaning up" if started else " while starting up, before the first step"
        lines = [what + whereabouts(threads, outline)]
        if complaint and self.child.exit_status is None:
            lines.append(f"The worker {self.child.how_it_ended()}; later cases may suffer.")
        record = job.case.record(Status.ERROR, "\n".join(lines))
        record.duration_s = time.monotonic() - (started or self._first_job_since)
        record.threads = threads
        record.output = self.child.take_output()
        record.failure = likeliest_failure(threads, outline)
        return job, record
