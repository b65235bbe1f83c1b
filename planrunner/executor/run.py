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

from planrunner.core.errors import CommandError, ExitCode
from planrunner.core.records import CaseRecord, RunEnd, RunHeader, Status, TestOutline
from planrunner.core.version import VERSION
from planrunner.executor.carry import Carry, plan_carry
from planrunner.executor.discovery import Discovery, MachineRequest
from planrunner.executor.folder import OutputFolder, new_run_id, writing_to
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.journal import Journal, read_run
from planrunner.executor.supervisor import Policy, Supervisor
from planrunner.executor.verdicts import machine_faults, machine_notes
from planrunner.executor.worker import Briefing, Program
from planrunner.plan.cases import BoundTest, Case
from planrunner.plan.fingerprint import fingerprint
from planrunner.plan.suite import Suite
from planrunner.reports.progress import open_progress
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import write_reports
from planrunner.steps.program import flatten


@dataclass(frozen=True, slots=True)
class RunOptions:
    machine: MachineRequest
    policy: Policy
    rerun_command: list[str]
    plugins: list[Path] = field(default_factory=list)
    shard: tuple[int, int] | None = None
    repeat: int = 1
    expect_gpus: int | None = None
    resume: bool = False
    rerun_failed: bool = False


class Execution:
    def __init__(
        self, suite: Suite, found: Discovery, options: RunOptions, folder: OutputFolder
    ) -> None:
        self._suite = suite
        self._found = found
        self._options = options
        self._folder = folder
        self._programs = {bound.test.id: _program(bound) for bound in suite.tests}
        self._faults = machine_faults(options.machine, found, suite, options.expect_gpus)
        self._header = self._fresh_header()
        self._carry = self._plan_carry()
        self._tally: Counter[Status] = Counter()

    def _fresh_header(self) -> RunHeader:
        options, machine = self._options, self._found.machine
        request = options.machine
        return RunHeader(
            run_id=new_run_id(),
            backend=self._found.backend.name,
            simulated=self._found.backend.name == "sim",
            machine=machine,
            host=os.environ.get("SLURMD_NODENAME") or machine.hostname,
            started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            version=VERSION,
            topology=request.topology_name,
            sim_faults=list(request.faults),
            shard=options.shard,
            planned=len(self._faults) + len(self._suite) * options.repeat,
            tests=[self._outline(bound) for bound in self._suite.tests],
            rerun=options.rerun_command,
            notes=machine_notes(request, self._found, self._suite),
        )

    def _outline(self, bound: BoundTest) -> TestOutline:
        test, program = bound.test, self._programs[bound.test.id]
        return TestOutline(
            id=test.id,
            description=test.description,
            file=test.position.file,
            line=test.position.line,
            tags=test.tags,
            axes=test.matrix.names,
            fingerprint=fingerprint(test, program.params, program.folder, self._options.plugins),
            steps=program.outline,
        )

    def _plan_carry(self) -> Carry | None:
        options, earlier = self._options, self._folder.earlier
        if options.rerun_failed and not options.resume and earlier is None:
            raise CommandError(
                f"--rerun-failed found no earlier run in {self._folder.path}; name it with --out"
            )
        if earlier is None or not (options.resume or options.rerun_failed):
            return None
        repetitions = range(1, options.repeat + 1)
        selected = ((case_id, n) for case_id in self._suite.ids() for n in repetitions)
        flags = (options.resume, options.rerun_failed, options.policy.no_skips)
        carry = plan_carry(earlier, self._header, selected, *flags)
        planned = len(self._faults) + len(carry.kept) + len(carry.to_run)
        self._header = replace(
            self._header, planned=planned, notes=self._header.notes + carry.notes
        )
        return carry

    def run(self, interrupts: Interrupts, stream: TextIO) -> ExitCode:
        started = time.monotonic()
        with writing_to(self._folder.path):
            self._folder.archive_journal()
            with closing(Journal(self._folder.journal, self._header, self._carried())) as journal:
                self._run_cases(journal, interrupts, stream)
                exit_code, stopped = self._ending(interrupts)
                journal.write(RunEnd(exit_code, round(time.monotonic() - started, 3), stopped))
            summary = write_reports([read_run(self._folder.journal)], self._folder.path)
        print_summary(summary, self._folder.path, stream)
        return exit_code

    def _carried(self) -> Iterator[CaseRecord]:
        for record in self._carry.records() if self._carry else ():
            self._tally[record.status] += 1
            yield record

    def _run_cases(self, journal: Journal, interrupts: Interrupts, stream: TextIO) -> None:
        found, options = self._found, self._options
        to_come = replace(self._header, planned=self._header.planned - self._tally.total())
        with open_progress(to_come, stream) as progress:

            def on_record(record: CaseRecord) -> None:
                journal.write(record)
                self._tally[record.status] += 1
                progress.case(record)

            def on_tick() -> None:
                journal.sync_if_due()
                progress.tick()

            for fault in self._faults:
                on_record(fault)
            if not (self._faults and options.policy.fail_fast):
                briefing = Briefing(
                    found.backend,
                    found.machine,
                    self._programs,
                    self._folder.scratch,
                    options.plugins,
                )
                Supervisor(briefing, options.policy, interrupts, on_record, on_tick).run(
                    self._cases()
                )

    def _cases(self) -> Iterator[Case]:
        """Each round is whole before the next starts, so that a cut-short soak has covered all."""
        for repetition in range(1, self._options.repeat + 1):
            for case in self._suite.cases(repetition):
                if self._carry is None or (case.id, repetition) in self._carry.to_run:
                    yield case

    def _ending(self, interrupts: Interrupts) -> tuple[ExitCode, str]:
        if interrupts.signal:
            return interrupts.exit_code, f"it was interrupted by {interrupts.signal.name}"
        is_whole = self._tally.total() == self._header.planned
        stopped = "" if is_whole else "--fail-fast stopped it"
        if self._faults:
            return ExitCode.WRONG_MACHINE, stopped
        if not is_whole or any(status.is_bad for status in self._tally):
            return ExitCode.FAILED, stopped
        ran = self._tally.total() > self._tally[Status.SKIPPED]
        return ExitCode.OK if ran else ExitCode.NOTHING_RAN, stopped


def _program(bound: BoundTest) -> Program:
    test = bound.test
    params = {name: value for name, value in bound.shared.items() if name != "machine"}
    folder = bound.plan.path.absolute().parent
    return Program(test.steps, list(flatten(test.outline)), test.traits, params, folder)
