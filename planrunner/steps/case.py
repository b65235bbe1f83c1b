"""Runs one case from its first thread to its clean-up, and says how it ended."""

import traceback
from collections.abc import Sequence
from typing import NamedTuple

from planrunner.core.errors import CallFailed, CheckFailed, PlanMistake, Unsupported
from planrunner.core.expressions import Scope
from planrunner.core.records import CaseRecord, Failure, Status, StepOutline, ThreadState
from planrunner.core.text import shorten
from planrunner.steps.program import Block
from planrunner.steps.state import CaseState, Ending
from planrunner.steps.threads import ThreadGroup
from planrunner.steps.warm_cpu import stay_on_this_cpu

_SECONDS_TO_CANCEL = 2.0
"""A thread that takes longer is stuck in the driver, and must not hide the first failure."""
_LONGEST_MESSAGE = 20_000
_CHECKED_NOTHING = (
    "the case checked nothing, so it cannot pass; "
    "no assert, *.expect, expect_status, exec or metric step ran"
)


class Routine(NamedTuple):
    """A test's steps, and how a case of it starts."""

    steps: Block
    outline: Sequence[StepOutline]
    scope: Scope
    threads: int
    device: int | None
    may_fail: bool = False
    """It is marked xfail."""


def run_case(case: CaseState, routine: Routine, record: CaseRecord) -> bool:
    """Fill in the record, and say whether this process is fit to run another case.

    After a pass or a skip it cleans up. After a failure it frees nothing: the driver may be
    wedged, and ending the process frees all.
    """
    joined = _run_threads(case, routine)
    case.wake_all()
    if joined and not (case.ending and _status_of(case.ending.error).is_bad):
        _clean_up(case)
    if not case.ending and not case.checked:
        case.end(Ending(PlanMistake(_CHECKED_NOTHING)))
    if case.metrics:
        record.metrics = case.metrics.summaries()
        if miss := case.metrics.out_of_bounds():
            case.end(Ending(*miss))
    if case.ending:
        _describe(case, case.ending, routine.outline, record)
    return joined and not case.tainted and not record.status.is_bad


def _run_threads(case: CaseState, routine: Routine) -> bool:
    scopes = [Scope(routine.scope, thread=number) for number in range(routine.threads)]

    def patience() -> float | None:
        """Only a verdict that is red anyway may leave a thread behind. A hang must never pass."""
        is_red = case.ending and _status_of(case.ending.error).is_bad and not routine.may_fail
        return _SECONDS_TO_CANCEL if is_red else None

    release = None
    try:
        group = ThreadGroup(case, scopes, None, routine.device)
        release = stay_on_this_cpu()
        return group.run(lambda c: c.run(routine.steps, c.scope), patience, release)
    except PlanMistake as mistake:
        case.end(Ending(mistake))
        return False
    finally:
        if release:
            release()


def _clean_up(case: CaseState) -> None:
    """A kernel's fault may surface only now, and it belongs to this case."""
    try:
        if devices := case.bench.devices:
            for device in sorted(case.devices_used):
                devices.gpu.set_device(device)
                devices.gpu.device_synchronize()
        case.resources.release_all()
    except CallFailed as error:
        error.call = f"after the last step, {error.call}"
        case.end(Ending(error))
    except Exception as error:
        case.tainted = True
        case.end(Ending(error))


def _status_of(error: BaseException) -> Status:
    if isinstance(error, Unsupported):
        return Status.SKIPPED
    return Status.FAILED if isinstance(error, CheckFailed | CallFailed) else Status.ERROR


def _describe(
    case: CaseState, ending: Ending, outline: Sequence[StepOutline], record: CaseRecord
) -> None:
    error = ending.error
    record.status = _status_of(error)
    record.message = str(error)
    if record.status is Status.SKIPPED:
        record.message = record.message or "skipped by a step that gave no reason"
        return
    step = None if ending.step is None else outline[ending.step]
    expected = actual = pages = None
    if isinstance(error, CheckFailed):
        expected, actual, pages = error.expected, error.actual, error.pages
    elif isinstance(error, CallFailed):
        expected, actual = "success", error.status
    elif isinstance(error, PlanMistake):
        record.message = f"{step.name}: {error}" if step else str(error)
    else:
        record.message = f"{step.name if step else 'the runner'} raised {error!r}"
        record.output = "".join(traceback.format_exception(error))
    if step and step.label:
        record.message = f"{step.label}: {record.message}"
    if stuck := [thread.name for thread in list(case.threads) if thread.state == "running"]:
        record.message += f"\nStill running, and perhaps hung: {', '.join(stuck)}."
    record.message = shorten(record.message, _LONGEST_MESSAGE)
    line = step.line if step else None
    record.failure = Failure(ending.step, line, ending.thread, expected, actual, pages)
    record.threads = [ThreadState(t.name, t.step, t.state) for t in list(case.threads)]
