"""Whether two machines can be compared at all, and what changed from one to the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from planrunner.core.errors import CommandError
from planrunner.core.machine import Device
from planrunner.reports.analysis.facts import ABSENT, UNKNOWN, Facts, comparable_facts
from planrunner.reports.analysis.gpus import counterparts, gpus_of
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import Realism
from planrunner.reports.compare.comparison import Comparison

_WHY_NOT = {
    frozenset({Realism.SIMULATED, Realism.REAL}): "simulated figures say nothing about real ones",
    frozenset({Realism.EMULATED, Realism.REAL}): (
        "a real runtime over emulated GPUs says nothing about real GPUs or their timings"
    ),
    frozenset({Realism.EMULATED, Realism.SIMULATED}): (
        "only the emulated one tested a real runtime"
    ),
}


def refuse_mixed(old: Sequence[Host], new: Sequence[Host]) -> None:
    ids = {Realism.of_run(run.header): run.header.run_id for h in (*old, *new) for run in h.runs}
    if len(ids) > 1:
        one, other, *_ = ids
        raise CommandError(
            f"run {ids[one]} is {one.value} and run {ids[other]} is {other.value}, and "
            f"{_WHY_NOT[frozenset({one, other})]}; compare two {one.value} runs, or two "
            f"{other.value} runs"
        )


def compare_machines(comparison: Comparison, name: str, old: list[Host], new: list[Host]) -> None:
    """Record the facts that changed. A side may be several shards, on different machines."""
    earlier, later = ([run.header for host in side for run in host.runs] for side in (old, new))
    if not (earlier and later):
        return
    described = comparable_facts([*earlier, *later])
    before, after = described[: len(earlier)], described[len(earlier) :]
    changes = []
    for fact in dict.fromkeys(fact for facts in described for fact in facts):
        was, now = _values(before, fact), _values(after, fact)
        if was and now:
            changes.append((fact, was, now))
        elif was or now:
            (comparison.new if was else comparison.old).unknown_facts[fact] = None
    if old[0].name == new[0].name:
        changes += _changed_cards(gpus_of(old[0]), gpus_of(new[0]))
    changes.append(("Host", old[0].name, new[0].name))
    fingerprints = {test.id: test.fingerprint for header in earlier for test in header.tests}
    changes += [
        (f"Test {test.id}", "as it was", "edited, or given other params")
        for header in later
        for test in header.tests
        if fingerprints.get(test.id, test.fingerprint) != test.fingerprint
    ]
    for fact, was, now in dict.fromkeys(changes):
        if was != now:
            comparison.machine.setdefault((fact, was, now), []).append(name)


def _changed_cards(old: Sequence[Device], new: Sequence[Device]) -> Iterator[tuple[str, str, str]]:
    """The serial of each card that is gone, which only the old run knows, or has been replaced."""
    for gpu, other in zip(old, counterparts(new, old), strict=True):
        now = ABSENT if other is None else new[other].serial
        if gpu.serial and gpu.pci and now:
            yield f"Serial of GPU {gpu.pci}", gpu.serial, now


def _values(shards: Sequence[Facts], fact: str) -> str:
    """A fact's values across shards, as text. Empty if no shard knows it."""
    return " or ".join(sorted({facts.get(fact, ABSENT) for facts in shards} - {UNKNOWN}))
