"""`--resume` and `--rerun-failed`: which earlier results still stand, and what is left to run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from planrunner.core.errors import ExitCode
from planrunner.core.records import CaseRecord, Run, RunHeader, Status
from planrunner.core.text import count

Key = tuple[str, int]
"""A case's id, and which repetition."""


@dataclass(slots=True)
class Carry:
    earlier: Run
    kept: set[Key] = field(default_factory=set)
    to_run: set[Key] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def records(self) -> Iterator[CaseRecord]:
        left = set(self.kept)
        for record in self.earlier.cases:
            if (key := (record.id, record.repetition)) in left:
                left.remove(key)
                yield record


def plan_carry(
    earlier: Run, now: RunHeader, selected: Iterable[Key], resume: bool, rerun: bool, no_skips: bool
) -> Carry:
    carry = Carry(earlier)
    difference = _difference(earlier.header, now)
    unchanged = {(test.id, test.fingerprint) for test in earlier.header.tests}
    valid_tests = {t.id for t in now.tests if (t.id, t.fingerprint) in unchanged and not difference}
    statuses = {(record.id, record.repetition): record.status for record in earlier.cases}
    # Otherwise, a case with no result was left out on purpose.
    was_cut_short = (
        not earlier.complete
        or len(statuses) < earlier.header.planned
        or bool(earlier.end and earlier.end.exit_code == ExitCode.WRONG_MACHINE)
    )
    stale = 0
    for key in selected:
        status = statuses.pop(key, None)
        if status is None:
            if resume or was_cut_short:
                carry.to_run.add(key)
        elif (rerun and status.is_bad) or (no_skips and status is Status.SKIPPED):
            carry.to_run.add(key)
        elif key[0].partition("[")[0] in valid_tests:
            carry.kept.add(key)
        else:
            stale += 1
            if resume:
                carry.to_run.add(key)

    origin = f"run {earlier.header.run_id}"
    carry.notes.append(f"{count(len(carry.kept), 'result')} carried over from {origin}")
    if stale:
        cause = difference or "their tests, params or files have changed"
        fate = "run again" if resume else "left out"
        carry.notes.append(f"{count(stale, 'other result')} {fate}: {cause}")
    if left_behind := sum(status.is_bad for status in statuses.values()):
        carry.notes.append(f"{count(left_behind, 'failure')} of {origin} not among these cases")
    return carry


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
        "versions": (machine.kernel, machine.runtime_version, machine.driver_version),
        "GPU environment": machine.env,
    }
