"""Carries a machine's faults across runs. A fault stands until a run checks it again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from planrunner.core.records import RUNNER_TEST, CaseRecord, RunHeader, Status
from planrunner.core.text import count
from planrunner.executor.preflight import EXPECT_GPUS, Preflight, unmet_gpu_count
from planrunner.plan.ids import make_test_id

_AFRESH = "To drop this, start afresh: leave out --resume and --rerun-failed."


def lost_hardware(old: RunHeader, new: RunHeader) -> CaseRecord | None:
    """A fault if the machine has fewer GPUs or nodes than in the earlier run.

    Without it, the failures of a GPU that has since died would vanish with the GPU.
    """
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


def unjudged_faults(
    earlier: Iterable[CaseRecord], preflight: Preflight, expect_gpus: int | None
) -> list[CaseRecord]:
    """The earlier faults that would otherwise be cleared by leaving out a flag or a plan."""
    found_again = {fault.id for fault in preflight.faults}
    standing = [f for f in _unjudged(earlier, preflight, expect_gpus) if f.id not in found_again]
    for fault in standing:
        fault.message = f"{fault.message.removesuffix(_AFRESH).rstrip()}\n{_AFRESH}"
    return standing


def _unjudged(
    earlier: Iterable[CaseRecord], preflight: Preflight, expect_gpus: int | None
) -> Iterator[CaseRecord]:
    judged = {make_test_id(p.name, "expect_machine") for p in preflight.plans if p.expect_machine}
    for fault in earlier:
        if fault.id == EXPECT_GPUS:
            wanted = int(fault.message.partition("\n")[0].rpartition(" ")[2])
            if preflight.found.was_interrupted:
                yield fault
            elif expect_gpus is None:
                yield from unmet_gpu_count(preflight.found, wanted)
        elif fault.id.startswith(f"{RUNNER_TEST}[backend "):
            if preflight.found.backend.name == "none":
                yield fault
        elif fault.test != RUNNER_TEST and (
            preflight.found.was_interrupted or fault.test not in judged
        ):
            yield fault
