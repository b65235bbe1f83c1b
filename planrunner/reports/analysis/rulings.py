"""Turns differences, from a baseline or from the other hosts, into failed cases."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from planrunner.core.machine import Device
from planrunner.core.records import RUNNER_TEST, CaseRecord, Failure, Run, Status
from planrunner.core.waivers import Waiver, reason_to_waive
from planrunner.reports.analysis.gpus import counterparts


def cards_by_fact(reference: Sequence[Device], gpus: Sequence[Device]) -> dict[str, str]:
    """Map each GPU's fact, named by its counterpart's address, to its own address and serial."""
    return {
        f"GPU {gpu.pci if other is None else reference[other].pci}": gpu.named(number)
        for number, (gpu, other) in enumerate(zip(gpus, counterparts(reference, gpus), strict=True))
    }


def fault_id(kind: str, fact: str) -> str:
    return f"{RUNNER_TEST}[{kind} {fact}]"


class Rulings:
    """Turns one host's differences into faults, notes and failed cases."""

    def __init__(
        self, host: str, gpus: Sequence[Device], kind: str, waivers: Sequence[Waiver]
    ) -> None:
        """`kind` starts the label of each fault's id."""
        self._host, self._gpus, self._kind, self._waivers = host, gpus, kind, waivers
        self.faults: list[CaseRecord] = []
        self.notes: list[str] = []

    def on_machine(self, fact: str, message: str) -> None:
        # A waiver for one kernel must not cover all others once the baseline has that kernel.
        own_side = message.partition(" where ")[0]
        case_id = fault_id(self._kind, fact)
        for subject in (fact, case_id):
            if reason := reason_to_waive(self._waivers, self._host, subject, own_side):
                self.notes.append(f"waived ({reason}): {message}")
                return
        named = [gpu.pci for n, gpu in enumerate(self._gpus) if gpu.pci and gpu.named(n) in message]
        failure = Failure(gpus=named) if named else None
        self.faults.append(CaseRecord(case_id, Status.FAILED, message=message, failure=failure))

    def on_case(self, case: CaseRecord, complaints: Sequence[str]) -> CaseRecord:
        """Fail a case for its complaints. If all are waived it is xfailed, or stays skipped."""
        if not complaints or case.status.is_bad:
            return case
        reasons = {c: reason_to_waive(self._waivers, self._host, case.id, c) for c in complaints}
        lines = [complaint for complaint, reason in reasons.items() if not reason]
        status = Status.FAILED if lines else Status.XFAILED
        if not lines and case.status is Status.SKIPPED:
            status = Status.SKIPPED
        lines += [f"waived ({reason}): {text}" for text, reason in reasons.items() if reason]
        return replace(case, status=status, message="\n".join(lines))

    def applied_to(self, run: Run, judge: Callable[[CaseRecord], CaseRecord]) -> Run:
        """The run as if these rulings, and the judge's on each case, had been made in it."""
        recorded = {case.id for case in run.cases} if self.faults else set()
        faults = [fault for fault in self.faults if fault.id not in recorded]
        header = replace(
            run.header,
            planned=run.header.planned + len(faults),
            notes=list(dict.fromkeys([*run.header.notes, *self.notes])),
        )
        return replace(run, header=header, cases=_Judged(faults, run.cases, judge))


@dataclass(frozen=True, slots=True)
class _Judged:
    """A run's faults and judged cases. Unlike a generator, it can be iterated again."""

    faults: Sequence[CaseRecord]
    cases: Iterable[CaseRecord]
    judge: Callable[[CaseRecord], CaseRecord]

    def __iter__(self) -> Iterator[CaseRecord]:
        yield from self.faults
        yield from map(self.judge, self.cases)
