"""`--resume` and `--rerun-failed`: which earlier results still stand, and what is left to run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from planrunner.core.errors import CommandError
from planrunner.core.records import RUNNER_TEST, CaseRecord, Run, RunHeader, Status, id_of_test
from planrunner.core.text import count

Key = tuple[str, int]
"""A case's id, and which repetition."""


class _Fate(Enum):
    KEPT = auto()
    STILL_BAD = auto()
    RUN = auto()
    RUN_AS_STALE = auto()
    DROPPED_AS_STALE = auto()
    NOT_WANTED = auto()


@dataclass(frozen=True, slots=True)
class CarryRequest:
    resume: bool = False
    rerun_failed: bool = False
    no_skips: bool = False

    def __bool__(self) -> bool:
        return self.resume or self.rerun_failed

    def fate(self, status: Status, is_selected: bool, is_current: bool) -> _Fate:
        """A selection narrows what runs. It loses no result, and only a new try ends a failure."""
        is_redone = self.rerun_failed and status.is_bad
        if is_selected and (is_redone or (self.no_skips and status is Status.SKIPPED)):
            return _Fate.RUN
        if status.is_bad and not is_selected:
            return _Fate.STILL_BAD
        if is_current:
            return _Fate.KEPT
        return _Fate.RUN_AS_STALE if is_selected and self.resume else _Fate.DROPPED_AS_STALE


@dataclass(slots=True)
class Carry:
    earlier: Run
    header: RunHeader
    """The new journal's. Its `planned` counts these cases alone."""
    kept: set[Key] = field(default_factory=set)
    to_run: set[Key] = field(default_factory=set)
    is_postponed: bool = False

    def records(self) -> Iterator[CaseRecord]:
        left = set(self.kept)
        for record in self.earlier.cases:
            if (key := (record.id, record.repetition)) in left:
                left.remove(key)
                yield record


def plan_carry(
    earlier: Run,
    now: RunHeader,
    request: CarryRequest,
    ids: Iterable[str],
    selected: Container[str] | None,
    repeat: int,
) -> Carry:
    """`now` and `ids` cover the plans whole. `selected` is None if every id is."""
    carry, statuses, fates = Carry(earlier, now), _statuses(earlier), Counter[_Fate]()
    current = _current_tests(earlier.header, now)
    # After a whole run on the right machine, a case with no result was left out on purpose.
    fills_gaps = request.resume or not earlier.complete or len(statuses) < earlier.header.planned
    rounds = max(repeat, max((repetition for _, repetition in statuses), default=0))
    for case_id in ids:
        is_selected = selected is None or case_id in selected
        for repetition in range(1, rounds + 1):
            if status := statuses.pop((case_id, repetition), None):
                fate = request.fate(status, is_selected, id_of_test(case_id) in current)
            else:
                is_wanted = is_selected and fills_gaps and repetition <= repeat
                fate = _Fate.RUN if is_wanted else _Fate.NOT_WANTED
            fates[fate] += 1
            if fate in (_Fate.KEPT, _Fate.STILL_BAD):
                carry.kept.add((case_id, repetition))
            elif fate in (_Fate.RUN, _Fate.RUN_AS_STALE):
                carry.to_run.add((case_id, repetition))
    vanished = sum(status.is_bad for status in statuses.values())
    if vanished and not request.resume:
        raise CommandError(
            f"{count(vanished, 'failure')} of run {earlier.header.run_id} would be lost, since "
            "these plans have no such case here; give the same plans and flags as then, "
            "or leave out --rerun-failed"
        )
    tests = {id_of_test(case_id) for keys in (carry.kept, carry.to_run) for case_id, _ in keys}
    carry.header = replace(
        now,
        planned=len(carry.kept) + len(carry.to_run),
        tests=[test for test in now.tests if test.id in tests],
        notes=[*now.notes, *_notes(earlier.header, now, fates, vanished)],
    )
    return carry


def postpone(earlier: Run, now: RunHeader) -> Carry | None:
    """For a machine that is at fault. If it has changed, run nothing and keep the earlier results.

    They would all count as stale, and so be lost to the run that follows the repair.
    """
    if not (difference := _difference(earlier.header, now)):
        return None
    kept = set(_statuses(earlier))
    note = (
        f"nothing ran, since {difference}; the results and the machine shown are those of run "
        f"{earlier.header.run_id}. To start afresh, leave out --resume and --rerun-failed"
    )
    faults = sum(1 for _ in earlier.cases) - len(kept)
    planned = earlier.header.planned - faults
    header = replace(earlier.header, run_id=now.run_id, planned=planned, notes=[note])
    return Carry(earlier, header, kept, is_postponed=True)


def lost_hardware(old: RunHeader, new: RunHeader) -> CaseRecord | None:
    """Otherwise the failures of a GPU that has since died would vanish with it."""
    before, after = old.machine, new.machine
    if (old.host, old.topology, before.env) != (new.host, new.topology, after.env):
        return None
    for noun, had, has in (
        ("GPU", len(before.gpus) if old.backend == new.backend else 0, len(after.gpus)),
        ("node", len(before.nodes), len(after.nodes)),
    ):
        if has < had:
            message = f"this machine has {count(has, noun)}, and had {had} in run {old.run_id}"
            return CaseRecord(f"{RUNNER_TEST}[lost hardware]", Status.FAILED, message=message)
    return None


def _statuses(run: Run) -> dict[Key, Status]:
    """Without the faults of the machine, which every run judges anew."""
    tests = {test.id for test in run.header.tests}
    return {(case.id, case.repetition): case.status for case in run.cases if case.test in tests}


def _current_tests(old: RunHeader, new: RunHeader) -> set[str]:
    """Those whose earlier results still say something about this machine."""
    if _difference(old, new):
        return set()
    before = {test.id: test.fingerprint for test in old.tests}
    return {test.id for test in new.tests if before.get(test.id) == test.fingerprint}


def _notes(old: RunHeader, new: RunHeader, fates: Counter[_Fate], vanished: int) -> Iterator[str]:
    kept = fates[_Fate.KEPT] + fates[_Fate.STILL_BAD]
    yield f"{count(kept, 'result')} carried over from run {old.run_id}"
    if still_bad := fates[_Fate.STILL_BAD]:
        yield f"they include {count(still_bad, 'failure')} outside this selection"
    cause = _difference(old, new) or "their tests, params or files have changed"
    for fate, words in ((_Fate.RUN_AS_STALE, "run again"), (_Fate.DROPPED_AS_STALE, "left out")):
        if fates[fate]:
            yield f"{count(fates[fate], 'other result')} {words}: {cause}"
    if vanished:
        yield f"{count(vanished, 'failure')} left out: these plans have no such case here"


def _difference(old: RunHeader, new: RunHeader) -> str | None:
    before, after = _conditions(old), _conditions(new)
    changed = [name for name in after if before[name] != after[name]]
    return f"the {' and '.join(changed)} changed" if changed else None


def _conditions(header: RunHeader) -> dict[str, object]:
    machine = header.machine
    return {
        "host": header.host,
        "backend": (header.backend, header.topology),
        "injected faults": sorted(header.sim_faults),
        "nodes": [(node.id, node.cpus, node.distances) for node in machine.nodes],
        "usable CPUs or memory": (machine.cpus, machine.memory_nodes, sorted(machine.blocked)),
        "GPUs": machine.gpus,
        "versions": (
            header.version,
            machine.kernel,
            machine.runtime_version,
            machine.driver_version,
        ),
        "GPU environment": machine.env,
    }
