"""Hands cases to workers, and turns whatever happens to them into one record each."""

from __future__ import annotations

import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from planrunner.core.errors import PlanMistake, RunnerStopped
from planrunner.core.expectations import NO_SKIPS
from planrunner.core.records import CaseRecord, Cause, Status
from planrunner.core.units import Duration
from planrunner.engine.findings import Finding, fill_in
from planrunner.executor.deadline import NO_DEADLINE, Deadline
from planrunner.executor.hung_gpus import HungGpus
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.job import Job, Outcome
from planrunner.executor.processes import wait_for_any
from planrunner.executor.programs import Programs
from planrunner.executor.worker import WorkerConfig
from planrunner.executor.worker_handle import Overdue, WorkerHandle
from planrunner.executor.xfail import apply_xfail
from planrunner.plan.cases.case import Case

_SECONDS_BETWEEN_LOOKS = 0.05
_JOBS_AHEAD = 32
"""A lone worker gets its next jobs early, so that it never waits for the supervisor."""
_SECONDS_TO_GATHER = 0.002
"""While it has many jobs queued, we read its replies in batches: waking us for each slows it."""
_SECONDS_FOR_OUR_OWN_SIGNAL = 0.2


class Policy(NamedTuple):
    jobs: int = 1
    retries: int = 0
    fail_fast: bool = False
    no_skips: bool = False
    timeout: float | None = None
    """Overrides every test's timeout."""
    startup_timeout: float = 60.0
    """How long a worker may take to start its runtime, or to exit."""
    deadline: Deadline = NO_DEADLINE
    judge: Callable[[CaseRecord], CaseRecord] = lambda record: record
    """Decides the final status of each attempt, and so may cause a retry."""
    duration: float | None = None
    """`--duration`. If set, no job is queued early, or the run would last well beyond it."""


class Supervisor:
    """Runs cases on workers. It has only one thread, so that it can fork."""

    def __init__(
        self,
        config: WorkerConfig,
        policy: Policy,
        interrupts: Interrupts,
        on_record: Callable[[CaseRecord], None],
        on_tick: Callable[[], None],
    ) -> None:
        self._config = config._replace(programs=Programs(config.programs))
        self._policy = policy
        self._interrupts = interrupts
        self._on_record = on_record
        self._on_tick = on_tick
        self._workers: list[WorkerHandle] = []
        self._waiting: deque[Job | CaseRecord] = deque()
        self._hung = HungGpus(config, policy.startup_timeout, policy.deadline, interrupts)
        self._failed = False
        self._last_look = 0.0
        self.abandoned: str | None = None
        """A case that was running when the run stopped, and where its threads were."""

    @property
    def _must_stop(self) -> bool:
        has_failed = self._failed and self._policy.fail_fast
        return bool(self._interrupts) or has_failed or self._policy.deadline.has_passed

    @property
    def _busy(self) -> list[WorkerHandle]:
        return [worker for worker in self._workers if worker.is_busy]

    def run(self, cases: Iterator[Case]) -> None:
        try:
            while not self._must_stop:
                self._dispatch(cases)
                if busy := self._busy:
                    self._collect(busy, _SECONDS_BETWEEN_LOOKS)
                    self._watch()
                elif not self._waiting:
                    if not self._workers:
                        break
                    self._dismiss(list(self._workers))
            if self._policy.deadline.has_passed:
                self._cut_short()
            self._wind_down()
        except RunnerStopped:
            self._wind_down()
            raise
        finally:
            for worker in list(self._workers):
                self._retire(worker)

    def _cut_short(self) -> None:
        """Stop the busy workers at the deadline, and record their cases as errors."""
        for worker in self._busy:
            seconds = Duration(round(worker.seconds_on_first_job, 1))
            self._lose(worker, Overdue(f"cut short after {seconds} by {self._policy.deadline}"))

    def _wind_down(self) -> None:
        """Stop the workers and save every result, including those of cases awaiting a retry."""
        for worker in list(self._workers):
            worker.child.stop(self._policy.deadline.patience)
            self._salvage(worker)
            if worker.awaits_exit and worker.child.exit_status == 0:
                self._judge(worker.post_mortem(complaint=None))
            self._abandon(worker)
        for job in self._waiting:
            if isinstance(job, Job) and job.failures:
                self._record(job.conclude(job.failures.pop()))

    def _dispatch(self, cases: Iterator[Case]) -> None:
        while not self._must_stop:
            if not self._waiting:
                if (case := next(cases, None)) is None:
                    return
                self._waiting.append(self._job_for(case))
            head = self._waiting[0]
            if isinstance(head, Job) and (refusal := self._hung.refusal(head)):
                self._waiting[0] = head.conclude(refusal)
            elif isinstance(head, Job):
                if not self._place(head):
                    return
                self._waiting.popleft()
            elif self._policy.jobs == 1 and self._busy:
                return  # so that one job at a time gives results in the plan's order
            else:
                self._waiting.popleft()
                self._record(head)
                self._watch()

    def _job_for(self, case: Case) -> Job | CaseRecord:
        if case.settings is None:
            assert case.verdict
            if case.verdict.status is Status.ERROR:
                case.verdict.cause = Cause.MISTAKE
            return self._policy.judge(case.verdict)
        settings = case.settings
        try:
            env = self._config.backend.worker_environment(settings.env, settings.visible_gpus)
        except PlanMistake as mistake:
            record = case.record(Status.ERROR, f"visible_gpus: {mistake}")
            return replace(record, cause=Cause.MISTAKE)
        return Job(case, settings, env, self._policy.timeout or settings.timeout)

    def _place(self, job: Job) -> bool:
        busy = self._busy
        if self._policy.jobs == 1 and busy:
            return self._place_ahead(job, busy[0])
        # A dismissed worker may still hold a GPU's memory, so nothing starts until it is gone.
        if len(busy) == self._policy.jobs or any(
            not worker.jobs or job.settings.exclusive or worker.jobs[0].settings.exclusive
            for worker in busy
        ):
            return False
        idle = [worker for worker in self._workers if not worker.is_busy]
        chosen = next((worker for worker in idle if worker.suits(job)), None)
        others = [worker for worker in idle if worker is not chosen]
        if surplus := others[self._policy.jobs - len(busy) - 1 :]:
            self._dismiss(surplus)
            return False
        return (chosen or self._start_worker(job)).send(job)

    def _place_ahead(self, job: Job, busy: WorkerHandle) -> bool:
        """Queue a job behind the running one, or start its worker while that one runs."""
        if busy.suits(job):
            return not self._policy.duration and len(busy.jobs) < _JOBS_AHEAD and busy.send(job)
        if len(self._workers) == 1 and not any(each.settings.exclusive for each in busy.jobs):
            self._start_worker(job)
        return False

    def _start_worker(self, job: Job) -> WorkerHandle:
        self._workers.append(WorkerHandle(self._config, job.env, self._policy.startup_timeout))
        return self._workers[-1]

    def _collect(self, busy: list[WorkerHandle], timeout: float) -> None:
        if len(busy[0].jobs) > _JOBS_AHEAD // 2:
            time.sleep(_SECONDS_TO_GATHER)
        ready = wait_for_any([worker.child for worker in busy], timeout)
        for worker in (worker for worker in busy if worker.child in ready):
            while self._take_answer(worker) and worker.jobs and wait_for_any([worker.child], 0):
                pass

    def _take_answer(self, worker: WorkerHandle) -> bool:
        """Handle a worker's next reply, and say whether it can run more cases."""
        if (outcome := worker.receive()) is None:
            if not worker.is_exiting or worker.has_exited(_SECONDS_BETWEEN_LOOKS):
                self._lose(worker, complaint=None)
            return False
        if worker.is_spent:
            self._retire(worker)
        elif worker.is_exiting:
            self._take_back_jobs(worker)
        self._judge(outcome)
        return not (worker.is_spent or worker.is_exiting)

    def _watch(self) -> None:
        """Now and then, show progress and stop the workers that have hung or died."""
        if (now := time.monotonic()) - self._last_look < _SECONDS_BETWEEN_LOOKS:
            return
        self._last_look = now
        self._on_tick()
        for worker in self._busy:
            complaint = worker.complaint()
            # In this order: with an answer waiting, the complaint may be about the next case.
            if (complaint or worker.child.has_ended()) and (
                worker.is_exiting or not wait_for_any([worker.child], 0)
            ):
                self._lose(worker, complaint)

    def _lose(self, worker: WorkerHandle, complaint: str | None) -> None:
        worker.child.stop(self._policy.deadline.patience)
        if worker.child.exit_status in (-signal.SIGTERM, -signal.SIGINT):
            # A scheduler signals every process of a job, and may have reached the worker first.
            time.sleep(_SECONDS_FOR_OUR_OWN_SIGNAL)
        if self._salvage(worker) or self._interrupts:
            self._abandon(worker)
        elif worker.was_killed_while_idle and not complaint:
            self._retire(worker)
        else:
            self._conclude(worker, complaint)

    def _conclude(self, worker: WorkerHandle, complaint: str | None) -> None:
        """Record how a worker ended, and retire it."""
        outcome = worker.post_mortem(complaint) if worker.jobs else None
        bad_exit = None if outcome else worker.bad_exit(complaint)
        self._retire(worker)
        if outcome:
            self._judge(outcome, has_hung=isinstance(complaint, Overdue))
        elif bad_exit:
            self._record(bad_exit)

    def _salvage(self, worker: WorkerHandle) -> bool:
        """Take what a worker sent just before it was stopped, and say whether there was any."""
        unanswered = len(worker.jobs)
        while worker.jobs and wait_for_any([worker.child], 0) and (outcome := worker.receive()):
            self._judge(outcome)
        return len(worker.jobs) < unanswered

    def _abandon(self, worker: WorkerHandle) -> None:
        if self._must_stop and worker.jobs:
            self.abandoned = self.abandoned or worker.describe_first_job()
        self._retire(worker)

    def _dismiss(self, idle: list[WorkerHandle]) -> None:
        for worker in idle:
            if worker.is_fresh:
                self._retire(worker)
            else:
                worker.dismiss()

    def _retire(self, worker: WorkerHandle) -> None:
        self._workers.remove(worker)
        self._take_back_jobs(worker)
        worker.child.stop(self._policy.deadline.patience)
        worker.child.close()

    def _take_back_jobs(self, worker: WorkerHandle) -> None:
        self._waiting.extendleft(reversed(worker.jobs))
        worker.jobs.clear()

    def _judge(self, outcome: Outcome, has_hung: bool = False) -> None:
        job, record, findings = outcome
        if record.status is Status.PASSED and record.duration_s > job.timeout:
            # It overran and ended between two polls, which must not let it pass.
            message = f"timed out after {Duration(job.timeout)}"
            findings = [Finding(Status.ERROR, message, is_crash=True)]
            fill_in(record, findings)
        is_late = self._policy.deadline.has_passed
        if not (has_hung and is_late):  # No plan can foresee a deadline.
            apply_xfail(record, findings, job.case)
        record = self._policy.judge(record)
        if record.status.is_bad and len(job.failures) < self._policy.retries and not is_late:
            job.failures.append(record)
            self._waiting.appendleft(job)
            return
        if has_hung and record.status.is_bad:
            self._hung.examine(job, record)
        self._record(job.conclude(record))

    def _record(self, record: CaseRecord) -> None:
        if record.status is Status.SKIPPED and self._policy.no_skips:
            record.status = Status.FAILED
            record.message = NO_SKIPS + record.message
        self._failed |= record.status.is_bad
        self._on_record(record)
