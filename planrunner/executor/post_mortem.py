"""What became of a case whose worker crashed or was stopped, from what the worker left."""

from __future__ import annotations

from collections.abc import Sequence

from planrunner.core.machine import Machine
from planrunner.core.records import CaseRecord, Failure, Status, StepOutline, ThreadState
from planrunner.core.text import count
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.engine.findings import Finding, describe, fill_in
from planrunner.engine.metrics import Metrics

_MOST_THREADS_NAMED = 8
_STEPS_THAT_WAIT = ("barrier", "parallel", "spawn")


def recover(
    record: CaseRecord, breadcrumbs: Breadcrumbs, outline: Sequence[StepOutline], machine: Machine
) -> list[Finding]:
    """Restore the record's metrics, threads and steps, and return the failures seen so far."""
    metrics = Metrics.recover(breadcrumbs)
    record.metrics, record.threads = metrics.summaries(), breadcrumbs.threads()
    record.steps_run = breadcrumbs.step_log.marks(len(outline))
    failures = [note for note in breadcrumbs.notes() if isinstance(note, Finding)]
    return failures + [describe(miss, outline, machine) for miss in metrics.misses()]


def conclude(record: CaseRecord, death: Finding, earlier: list[Finding]) -> list[Finding]:
    """Combine the worker's death with the earlier failures.

    `death` is a skip if the emulator could not go on. That hides no earlier failure.
    """
    if death.status is not Status.SKIPPED:
        findings = [death, *earlier]
        fill_in(record, findings)
        return findings
    if earlier:
        fill_in(record, earlier)
    else:
        record.status, record.message, record.threads = death.status, death.message, []
    return earlier


def likeliest_failure(threads: list[ThreadState], outline: list[StepOutline]) -> Failure:
    """Where to blame a crash: a thread that was not just waiting for others, if there is one."""
    places = [Failure(t.step, outline[t.step].line, t.name) for t in threads if t.step is not None]
    return min(
        places, key=lambda at: outline[at.step or 0].name in _STEPS_THAT_WAIT, default=Failure()
    )


def thread_positions(threads: list[ThreadState], outline: list[StepOutline]) -> str:
    by_step: dict[int | None, list[ThreadState]] = {}
    for thread in threads:
        by_step.setdefault(thread.step, []).append(thread)
    places = []
    for step, group in by_step.items():
        names = [thread.name.removeprefix("thread ") for thread in group]
        who = f"thread{'s' if names[1:] else ''} {', '.join(names)}"
        if len(names) > _MOST_THREADS_NAMED:
            who = count(len(names), "thread")
        where = "starting" if step is None else f"in {outline[step].name} ({outline[step].place})"
        places.append(f"{who} {where}{_native_passes(group)}")
    return f", with {'; '.join(places)}" if places else ""


def _native_passes(threads: list[ThreadState]) -> str:
    passes = [thread.native_pass for thread in threads if thread.native_pass]
    if len(passes) > _MOST_THREADS_NAMED:
        return f" in passes {min(passes):,} to {max(passes):,}"
    return f" in pass{'es' if passes[1:] else ''} {', '.join(map(str, passes))}" if passes else ""
