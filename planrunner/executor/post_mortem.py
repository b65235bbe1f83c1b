"""What became of a case whose worker crashed or was stopped, from what the worker left."""

from __future__ import annotations

from collections.abc import Sequence

from planrunner.core.machine import Machine
from planrunner.core.records import CaseRecord, Status, StepOutline
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.engine.findings import Finding, describe, fill_in
from planrunner.engine.metrics import Metrics


def recover(
    record: CaseRecord, breadcrumbs: Breadcrumbs, outline: Sequence[StepOutline], machine: Machine
) -> list[Finding]:
    """Give the record its metrics and threads, and give the failures that the case had met."""
    metrics = Metrics.recover(breadcrumbs)
    record.metrics, record.threads = metrics.summaries(), breadcrumbs.threads()
    failures = [note for note in breadcrumbs.notes() if isinstance(note, Finding)]
    return failures + [describe(miss, outline, machine) for miss in metrics.misses()]


def conclude(record: CaseRecord, death: Finding, earlier: list[Finding]) -> list[Finding]:
    """`death` is a skip if the emulator could not go on. That hides no earlier failure."""
    if death.status is not Status.SKIPPED:
        findings = [death, *earlier]
        fill_in(record, findings)
        return findings
    if earlier:
        fill_in(record, earlier)
    else:
        record.status, record.message, record.threads = death.status, death.message, []
    return earlier
