"""One run, from plans to reports."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import TextIO

from planrunner.core.errors import CommandError, ExitCode, RunnerStopped
from planrunner.core.records import CaseRecord, RunEnd, RunHeader, Status, TestOutline
from planrunner.core.version import VERSION
from planrunner.executor.carry import Carry, CarryRequest, lost_hardware, plan_carry, postpone
from planrunner.executor.discovery import REAL_RUNTIMES, MachineRequest
from planrunner.executor.folder import OutputFolder, new_run_id, writing_to
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.journal import Journal, read_run
from planrunner.executor.supervisor import Policy, Supervisor
from planrunner.executor.survey import Survey
from planrunner.executor.worker import Briefing, Program
from planrunner.plan.cases.case import BoundTest, Case
from planrunner.plan.cases.fingerprint import fingerprint
from planrunner.plan.cases.suite import Suite
from planrunner.reports.progress import open_progress
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import load_writers, write_reports
from planrunner.steps.program import flatten


@dataclass(frozen=True, slots=True)
class RunOptions:
    machine: MachineRequest
    policy: Policy
    carry: CarryRequest
    rerun_command: list[str]
    plugins: list[Path] = field(default_factory=list)
    repeat: int = 1


class Execution:
    def __init__(
        self, survey: Survey, options: RunOptions, folder: OutputFolder, interrupts: Interrupts
    ) -> None:
        self._survey = survey
        self._options = options
        self._folder = folder
        self._interrupts = interrupts
        self._carry = self._plan_carry() if options.carry else None
        header = self._carry.header if self._carry else self._header_for(survey.suite)
        self._header = replace(header, planned=header.planned + len(survey.faults))
        self._tally: Counter[Status] = Counter()

    def _header_for(self, suite: Suite) -> RunHeader:
        options, found = self._options, self._survey.found
        return RunHeader(
            run_id=new_run_id(),
            backend=found.backend.name,
            simulated=found.backend.name in ("sim", "emulated"),
            machine=found.machine,
            host=os.environ.get("SLURMD_NODENAME") or found.machine.hostname,
            started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            version=VERSION,
            topology=options.machine.topology_name,
            sim_faults=list(options.machine.faults),
            shard=self._survey.selection.shard,
            planned=len(suite) * options.repeat,
            tests=[_outline(bound, options.plugins) for bound in suite.tests],
            rerun=options.rerun_command,
            notes=self._survey.notes,
        )

    def _plan_carry(self) -> Carry | None:
        survey, options, earlier = self._survey, self._options, self._folder.earlier
        if earlier is None:
            if options.carry.resume:
                return None  # so that a job which may be requeued can always say --resume
            raise CommandError(
                f"--rerun-failed found no earlier run in {self._folder.path}; name it with --out"
            )
        whole = survey.whole_suite()
        now = self._header_for(whole)
        if not (survey.faults or self._interrupts) and (lost := lost_hardware(earlier.header, now)):
            survey.faults.append(lost)
        if (survey.faults or self._interrupts) and (postponed := postpone(earlier, now)):
            return postponed
        selected = None if whole is survey.suite else set(survey.suite.ids())
        return plan_carry(earlier, now, options.carry, whole.ids(), selected, options.repeat)

    def run(self, stream: TextIO) -> ExitCode:
        started, folder = time.monotonic(), self._folder
        with writing_to(folder.path):
            with closing(Journal(folder.journal, self._header, self._carried())) as journal:
                try:
                    exit_code, stopped = self._ending(self._run_cases(journal, stream))
                except RunnerStopped as error:
                    exit_code, stopped = error.exit_code, str(error)
                journal.write(RunEnd(exit_code, round(time.monotonic() - started, 3), stopped))
            summary = write_reports([read_run(folder.journal)], folder.path)
        print_summary(summary, folder.path, stream)
        if exit_code == ExitCode.RUNNER_STOPPED:
            raise RunnerStopped(stopped)
        return exit_code

    def _carried(self) -> Iterator[CaseRecord]:
        for record in self._carry.records() if self._carry else ():
            self._tally[record.status] += 1
            yield record

    def _run_cases(self, journal: Journal, stream: TextIO) -> str | None:
        """Say which case was abandoned, if one was."""
        faults, policy = self._survey.faults, self._options.policy
        to_come = replace(self._header, planned=self._header.planned - self._tally.total())
        with open_progress(to_come, stream) as progress:

            def on_record(record: CaseRecord) -> None:
                journal.write(record)
                self._tally[record.status] += 1
                progress.case(record)

            def on_tick() -> None:
                journal.sync_if_due()
                progress.tick()
                if self._header.backend in REAL_RUNTIMES:
                    load_writers()  # while we wait for the first worker's GPU

            for fault in faults:
                on_record(fault)
            if faults and policy.fail_fast:
                return None
            supervisor = Supervisor(self._briefing(), policy, self._interrupts, on_record, on_tick)
            supervisor.run(self._cases())
            return supervisor.abandoned

    def _briefing(self) -> Briefing:
        found = self._survey.found
        programs = {bound.test.id: _program(bound) for bound in self._survey.suite.tests}
        return Briefing(
            found.backend, found.machine, programs, self._folder.scratch, self._options.plugins
        )

    def _cases(self) -> Iterator[Case]:
        """Each round is whole before the next starts, so that a cut-short soak has covered all."""
        suite, carry = self._survey.suite, self._carry
        if carry is None:
            for repetition in range(1, self._options.repeat + 1):
                yield from suite.cases(repetition)
            return
        for repetition in sorted({repetition for _, repetition in carry.to_run}):
            yield from (c for c in suite.cases(repetition) if (c.id, repetition) in carry.to_run)

    def _ending(self, abandoned: str | None) -> tuple[ExitCode, str]:
        if signal := self._interrupts.signal:
            during = f" during {abandoned}" if abandoned else ""
            return self._interrupts.exit_code, f"it was interrupted by {signal.name}{during}"
        if self._carry and self._carry.is_postponed:
            return ExitCode.WRONG_MACHINE, "the machine is not as it was, nor as required"
        is_whole = self._tally.total() == self._header.planned
        stopped = (
            "--fail-fast stopped it" if self._options.policy.fail_fast and not is_whole else ""
        )
        if self._survey.faults:
            return ExitCode.WRONG_MACHINE, stopped
        if not is_whole or any(status.is_bad for status in self._tally):
            return ExitCode.FAILED, stopped
        ran = self._survey.suite and self._tally.total() > self._tally[Status.SKIPPED]
        return ExitCode.OK if ran else ExitCode.NOTHING_RAN, stopped


def _program(bound: BoundTest) -> Program:
    test = bound.test
    params = {name: value for name, value in bound.shared.items() if name != "machine"}
    folder = bound.plan.path.absolute().parent
    return Program(test.steps, list(flatten(test.outline)), test.traits, params, folder)


def _outline(bound: BoundTest, plugins: list[Path]) -> TestOutline:
    test, program = bound.test, _program(bound)
    return TestOutline(
        id=test.id,
        description=test.description,
        file=test.position.file,
        line=test.position.line,
        tags=test.tags,
        axes=test.matrix.names,
        fingerprint=fingerprint(test, program.params, program.folder, plugins),
        steps=program.outline,
    )
