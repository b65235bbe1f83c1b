"""Expands plans into this machine's cases, and finds what is wrong before any has run."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from planrunner.core.errors import CommandError, InvalidInput, Problem
from planrunner.core.partitions import short_cards
from planrunner.core.records import RUNNER_TEST, CaseRecord, Status
from planrunner.core.text import count
from planrunner.engine.program import flatten
from planrunner.executor.discovery import Discovery, MachineRequest, Search
from planrunner.executor.interrupts import Interrupts
from planrunner.gpu.sim.faults import why_inert
from planrunner.host import confinement
from planrunner.plan.cases.inner_tests import Lister
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import Suite
from planrunner.plan.plan import Plan

EXPECT_GPUS = f"{RUNNER_TEST}[expect-gpus]"
_NO_TEST = Selection(ids=frozenset({""}))


class Preflight(NamedTuple):
    plans: list[Plan]
    selection: Selection
    found: Discovery
    suite: Suite
    faults: list[CaseRecord]
    """The ways the machine is not as required. Each is a bad case, so that no report is green."""
    notes: list[str]
    problems: list[Problem]

    def whole_suite(self) -> Suite | None:
        """This shard with no other selection. None if that cannot be expanded here."""
        if self.suite.tests and not self.selection.flags:
            return self.suite
        return self._expanded(Selection(shard=self.selection.shard))

    def all_shards(self) -> Suite | None:
        """The whole plan, or only the selected cases if it cannot be expanded here."""
        return self._expanded(Selection()) or self._expanded(self.selection._replace(shard=None))

    def _expanded(self, selection: Selection) -> Suite | None:
        with suppress(InvalidInput):
            return Suite(self.plans, self.found.machine, selection, self.suite.lister)
        return None


def run_preflight(
    plans: list[Plan], selection: Selection, search: Search, interrupts: Interrupts
) -> Preflight:
    request, found = search.request, search.finish(interrupts)
    try:
        lister = Lister(partial(found.backend.worker_environment, visible=None))
        suite = Suite(plans, found.machine, selection, lister)
    except InvalidInput as invalid:
        # A matrix may name a GPU that is dead or undiscovered. Then the plan is not at fault.
        suite = _without_cases(plans, found)
        faults = _faults(request, found, suite, needs_gpu=True)
        if not (faults or interrupts):
            raise
        notes = [f"no case ran: {problem}" for problem in invalid.problems]
        return Preflight(plans, selection, found, suite, faults, notes, [])
    faults = _faults(request, found, suite, suite.needs_gpu)
    if suite and not (faults or interrupts) and (idle := suite.idle_criteria()):
        raise CommandError("\n".join(idle))  # Otherwise the rest could pass and hide the mistake.
    notes = [] if interrupts else _notes(request, found, suite)
    return Preflight(plans, selection, found, suite, faults, notes, list(suite.warnings))


def _without_cases(plans: list[Plan], found: Discovery) -> Suite:
    with suppress(InvalidInput):
        return Suite(plans, found.machine, _NO_TEST)
    return Suite([], found.machine, _NO_TEST)


def _faults(
    request: MachineRequest, found: Discovery, suite: Suite, needs_gpu: bool
) -> list[CaseRecord]:
    if found.was_interrupted:
        return []
    records = [
        CaseRecord(
            f"{RUNNER_TEST}[backend {each.backend}]",
            Status.ERROR,
            message=str(each),
            output=each.output,
        )
        for each in found.faults(request, needs_gpu)
    ]
    return records + unmet_gpu_count(found, request.expect_gpus) + suite.unmet_expectations()


def unmet_gpu_count(found: Discovery, wanted: int | None) -> list[CaseRecord]:
    """Check `--expect-gpus`. The message ends with the count, which a resumed run parses."""
    if wanted in (None, gpus := len(found.machine.gpus)):
        return []
    cards = "".join(f" ({card})" for card in short_cards(found.machine.gpus))
    message = f"found {count(gpus, 'GPU')}{cards}, and --expect-gpus wants {wanted}"
    return [CaseRecord(EXPECT_GPUS, Status.FAILED, message=message)]


def _notes(request: MachineRequest, found: Discovery, suite: Suite) -> list[str]:
    faults = found.faults(request, suite.needs_gpu)
    notes = [str(each) for each in found.unavailable if each.is_broken and each not in faults]
    notes += suite.idle_criteria()
    steps = (step.name for bound in suite.tests for step in flatten(bound.test.outline))
    notes += confinement.notes(found.machine, steps)
    if suite.needs_gpu and found.backend.name == "none" and not faults:
        notes.append(
            "no GPU backend is in use, so GPU cases are skipped. `planrunner doctor` says why, "
            "--backend emulated runs them on AMD's real runtime over emulated GPUs, and "
            "--backend sim on a simulator"
        )
    for fault in request.faults:
        if reason := why_inert(fault, found.machine):
            notes.append(f"the fault {fault} can have no effect here: {reason}")
    return notes
