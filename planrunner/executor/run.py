"""One run, from plans to reports."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, TextIO

from planrunner.core.errors import CommandError, ExitCode, RunnerStopped
from planrunner.core.records import CaseRecord, RunEnd, RunHeader, Status
from planrunner.executor.discovery import REAL_RUNTIMES
from planrunner.executor.faults import lost_hardware, unjudged_faults
from planrunner.executor.folder import OutputFolder, writing_to
from planrunner.executor.header import make_header, program_of
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.journal import Journal, read_run
from planrunner.executor.ledger import Heeding, Ledger
from planrunner.executor.options import RunOptions
from planrunner.executor.preflight import Preflight
from planrunner.executor.resume import CarryPlanner, Resumption, postpone
from planrunner.executor.soak import Soak
from planrunner.executor.supervisor import Supervisor
from planrunner.executor.worker import WorkerConfig
from planrunner.plan.cases.case import Case
from planrunner.plan.cases.known_failures import KnownFailures
from planrunner.plan.cases.suite import Suite
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.progress import open_progress
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import load_writers, write_reports

if TYPE_CHECKING:
    from planrunner.reports.baseline import Baseline


class Execution:
    def __init__(
        self,
        preflight: Preflight,
        options: RunOptions,
        folder: OutputFolder,
        interrupts: Interrupts,
    ) -> None:
        self._preflight = preflight
        self._options = options
        self._folder = folder
        self._interrupts = interrupts
        whole = preflight.whole_suite()
        self._known = self._known_failures(whole)
        self._policy = options.policy
        if options.baseline and not preflight.found.was_interrupted:
            self._hold_to(options.baseline, whole)
        if folder.obstacle:
            preflight.notes.append(f"{folder.obstacle}. This run starts afresh")
        self._resumption = self._plan_resumption(whole) if options.resumption else None
        header = (
            self._resumption.header
            if self._resumption
            else self._header_for(preflight.suite, whole)
        )
        self._header = replace(header, planned=header.planned + len(preflight.faults))
        resumption = self._resumption
        self._soak = Soak(
            options.policy.duration if not resumption or resumption.may_soak else None,
            restarts=bool(resumption and resumption.is_renewed),
        )
        self._tally: Counter[Status] = Counter()
        """The statuses of the planned records."""
        self._has_bad_exit = False

    def _hold_to(self, baseline: Baseline, whole: Suite | None) -> None:
        from planrunner.reports.baseline import Judge

        judge = Judge(baseline, self._header_for(self._preflight.suite, whole))
        self._preflight.faults.extend(judge.rulings.faults)
        self._preflight.notes.extend(judge.rulings.notes)
        self._policy = self._policy._replace(judge=judge)

    def _known_failures(self, whole: Suite | None) -> KnownFailures:
        """Match expectations against the whole plan, so that unselected cases still match."""
        if not (entries := self._options.expectations):
            return KnownFailures()
        preflight = self._preflight
        every = preflight.all_shards() if preflight.selection.shard else whole
        return KnownFailures(entries, (every or preflight.suite).tests)

    def _header_for(self, suite: Suite, whole: Suite | None) -> RunHeader:
        return make_header(self._preflight, self._options, self._known, suite, whole)

    def _plan_resumption(self, whole: Suite | None) -> Resumption | None:
        preflight, options, folder = self._preflight, self._options, self._folder
        if folder.earlier is None:
            if options.resumption.resume:
                return None  # so that a job which may be requeued can always say --resume
            raise CommandError(
                f"{folder.obstacle}. Leave out --rerun-failed, to start afresh"
                if folder.obstacle
                else f"--rerun-failed found no earlier run in {folder.path}; name it with --out"
            )
        if folder.earlier.header.baseline and not options.baseline:
            raise CommandError(
                f"the run in {folder.path} was held to a baseline; give --baseline again, or start "
                "afresh without --resume and --rerun-failed"
            )
        earlier = replace(folder.earlier, cases=Heeding(folder.earlier.cases, self._interrupts))
        ledger = Ledger(earlier, self._known.have_changed)
        known = preflight.suite if whole is None else whole
        now = self._header_for(known, whole)
        preflight.faults.extend(
            unjudged_faults(ledger.faults, preflight, options.machine.expect_gpus)
        )
        if not (preflight.faults or self._interrupts) and (
            lost := lost_hardware(earlier.header, now)
        ):
            preflight.faults.append(lost)
        if (preflight.faults or self._interrupts) and (postponed := postpone(ledger, now)):
            return postponed
        return CarryPlanner(ledger, now, options.resumption).plan(known, preflight.suite)

    def run(self, stream: TextIO) -> tuple[ExitCode, Summary]:
        started, folder = time.monotonic(), self._folder
        with writing_to(folder.path):
            with closing(Journal(folder.journal, self._header, self._carried())) as journal:
                try:
                    exit_code, stopped = self._ending(self._run_cases(journal, stream))
                except RunnerStopped as error:
                    exit_code, stopped = error.exit_code, str(error)
                took = round(time.monotonic() - started, 3)
                journal.write(RunEnd(exit_code, took, stopped, self._soak.extra_cases))
                journal.check_in_place()
            summary = write_reports([read_run(folder.journal)], folder.path)
        print_summary(summary, folder.path, stream)
        if exit_code == ExitCode.RUNNER_STOPPED:
            raise RunnerStopped(stopped)
        return exit_code, summary

    def _carried(self) -> Iterator[tuple[CaseRecord, bool]]:
        # Written with the journal's first line, so that a kill cannot lose any of them.
        for fault in self._preflight.faults:
            self._count(fault)
            yield fault, False
        for record, is_due in self._resumption.records() if self._resumption else ():
            self._soak.carry(record)
            if not is_due:
                self._count(record)
            yield record, is_due

    def _count(self, record: CaseRecord) -> None:
        if record.is_planned:
            self._tally[record.status] += 1
        else:
            self._has_bad_exit = True

    def _run_cases(self, journal: Journal, stream: TextIO) -> str | None:
        """Run the cases, and return a description of the one that was abandoned, if any."""
        faults, policy, resumption = self._preflight.faults, self._policy, self._resumption
        to_come = self._header.planned - self._tally.total() + len(faults)
        with open_progress(replace(self._header, planned=to_come), stream) as progress:

            def on_record(record: CaseRecord) -> None:
                self._known.stamp(record)
                record = resumption.judge(record) if resumption else record
                self._soak.stamp(record)
                journal.write(record)
                self._count(record)
                progress.case(record)

            def on_tick() -> None:
                journal.sync_if_due()
                progress.tick()
                if self._header.backend in REAL_RUNTIMES:
                    load_writers()  # while we wait for the first worker's GPU

            for fault in faults:
                progress.case(fault)
            if faults and policy.fail_fast:
                return None
            supervisor = Supervisor(self._config(), policy, self._interrupts, on_record, on_tick)
            supervisor.run(self._soak.after(self._planned_cases(), self._round))
            if resumption and self._is_whole and not self._interrupts:
                for error in resumption.uncleared_exits():
                    on_record(error)
            return supervisor.abandoned

    @property
    def _is_whole(self) -> bool:
        planned = self._header.planned + self._soak.extra_cases
        return self._tally.total() == planned and self._soak.is_over

    def _config(self) -> WorkerConfig:
        found = self._preflight.found
        programs = {bound.test.id: program_of(bound) for bound in self._preflight.suite.tests}
        return WorkerConfig(
            found.backend, found.machine, programs, self._folder.scratch, self._options.plugins
        )

    def _round(self, repetition: int) -> Iterator[Case]:
        suite, seed = self._preflight.suite, self._options.shuffle
        cases = suite.cases(repetition) if seed is None else suite.shuffled(repetition, seed)
        return map(self._known.apply, cases)

    def _planned_cases(self) -> Iterator[Case]:
        """Yield the cases round by round, so that an interrupted soak has covered them all."""
        suite, resumption = self._preflight.suite, self._resumption
        if resumption is None:
            for repetition in range(1, self._options.repeat + 1):
                yield from self._round(repetition)
            return
        for repetition in resumption.rounds(suite):
            yield from (c for c in self._round(repetition) if resumption.wants(c.id, repetition))

    def _ending(self, abandoned: str | None) -> tuple[ExitCode, str]:
        if signal := self._interrupts.signal:
            during = f" during {abandoned}" if abandoned else ""
            return self._interrupts.exit_code, f"it was interrupted by {signal.name}{during}"
        if self._resumption and self._resumption.is_postponed:
            return ExitCode.WRONG_MACHINE, "the machine is not as it was, nor as required"
        was_stopped = self._options.policy.fail_fast and not self._is_whole
        stopped = "--fail-fast stopped it" if was_stopped else ""
        if (deadline := self._options.policy.deadline).has_passed and not self._is_whole:
            stopped = f"{deadline} ran out"
        if self._preflight.faults:
            return ExitCode.WRONG_MACHINE, stopped
        if not self._is_whole or self._has_bad_exit or any(status.is_bad for status in self._tally):
            return ExitCode.FAILED, stopped
        ran = self._preflight.suite and self._tally.total() > self._tally[Status.SKIPPED]
        return ExitCode.OK if ran else ExitCode.NOTHING_RAN, stopped
