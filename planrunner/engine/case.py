"""Runs one case from its first thread to its clean-up, and says how it ended."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from planrunner.core.errors import CallFailed, CheckFailed, PlanMistake, Unsupported
from planrunner.core.records import CaseRecord, Status, StepOutline, ThreadState
from planrunner.engine.captures import Capture, abandon
from planrunner.engine.context import Context
from planrunner.engine.findings import Ending, Relayed, describe, fill_in, status_of
from planrunner.engine.program import Block
from planrunner.engine.state import CaseState
from planrunner.engine.threads import Body, ThreadGroup
from planrunner.engine.timings import timed_metrics
from planrunner.engine.warm_cpu import stay_on_this_cpu
from planrunner.expressions import Scope

_SECONDS_TO_CANCEL = 2.0
"""A thread that takes longer is stuck in the driver, and must not hide the first failure."""
_CHECKED_NOTHING = (
    "the case checked nothing, so it cannot pass; "
    "no assert, *.expect, expect_status, exec or metric step ran"
)


Wrapper = Callable[[Body, Context], None]
"""Wraps a thread's run. It takes the function that runs the steps, and the thread's context."""


class Routine(NamedTuple):
    """A test's steps, and how a case of it starts."""

    steps: Block
    outline: Sequence[StepOutline]
    scope: Scope
    threads: int
    device: int | None
    may_fail: bool = False
    """Whether the test is marked xfail."""
    wrapper: Wrapper | None = None
    """Set only in a spawned process, whose checks and metrics the parent process judges."""


def run_case(case: CaseState, routine: Routine, record: CaseRecord) -> bool:
    """Run a case and fill in its record. Returns whether this process may run another.

    Each failure also goes to the breadcrumbs as it happens, so that no crash can hide it.
    """
    services, findings = case.services, case.findings
    errors: list[BaseException] = []

    def on_failure(ending: Ending) -> None:
        errors.append(ending.error)
        findings.append(describe(ending, routine.outline, services.machine))
        services.breadcrumbs.note(findings[-1], is_failure=True)

    case.on_failure = on_failure
    case.metrics.program = routine.steps
    if services.machine.backend == "emulated":
        case.metrics.judge_no_timings(timed_metrics(routine.steps))
    joined = _run_threads(case, routine)
    case.wake_all()
    if joined and (not errors or (routine.may_fail and _is_safe_to_clean_up(case, errors))):
        _clean_up(case, routine.may_fail)
    if not (case.ending or case.checks or routine.wrapper):
        case.end(Ending(PlanMistake(_CHECKED_NOTHING)))
    if case.metrics and not routine.wrapper:
        record.metrics = case.metrics.summaries()
        _judge_metrics(case)
    record.output = "".join(case.output)
    if errors:
        _describe_failure(case, errors, record)
    elif case.ending:
        record.status = Status.SKIPPED
        record.message = str(case.ending.error) or "skipped by a step that gave no reason"
    return joined and not case.tainted and not record.status.is_bad


def _run_threads(case: CaseState, routine: Routine) -> bool:
    scopes = [Scope(routine.scope, thread=number) for number in range(routine.threads)]
    if routine.wrapper:  # `with` may pass the first process's `thread`.
        scopes = [routine.scope]

    def patience() -> float | None:
        """How long to wait for threads. Only a failed case may abandon one, so no hang passes."""
        is_red = case.ending and status_of(case.ending.error).is_bad and not routine.may_fail
        return _SECONDS_TO_CANCEL if is_red else None

    release = None
    try:
        _expect_captures(case, routine)
        group = ThreadGroup(case, scopes, None, routine.device)
        if _has_one_thread(routine):
            release = stay_on_this_cpu()
        body = partial(_run_steps, routine.steps)
        return group.run(
            partial(routine.wrapper, body) if routine.wrapper else body, patience, release
        )
    except PlanMistake as mistake:
        case.end(Ending(mistake))
        return False
    finally:
        if release:
            release()


def _expect_captures(case: CaseState, routine: Routine) -> None:
    """Tell the backend whether this case may capture streams.

    This must precede every thread, since one may begin a capture while another checks a buffer.
    """
    if (devices := case.services.devices) and devices.available:
        devices.gpu.may_be_capturing = False
        if any(step.name.startswith("hip.stream_begin_capture") for step in routine.outline):
            with suppress(Unsupported):  # That step will say so.
                devices.gpu.expect_captures()


def _run_steps(steps: Block, context: Context) -> None:
    """Run a thread's steps, then end the captures that no other thread is allowed to end."""
    case = context.case
    try:
        context.run(steps, context.scope)
    finally:
        if own := [c for c in list(case.captures) if c.thread == context.name and not c.is_shared]:
            _end_captures(case, own)


def _end_captures(case: CaseState, captures: list[Capture]) -> None:
    assert case.services.devices
    for capture in captures:
        case.captures.remove(capture)
    case.tainted |= not abandon(case.services.devices.gpu, case.resources, captures)


def _has_one_thread(routine: Routine) -> bool:
    return routine.threads == 1 and not any(step.name == "parallel" for step in routine.outline)


def _is_safe_to_clean_up(case: CaseState, errors: list[BaseException]) -> bool:
    """Whether a failed xfail case may still free its resources.

    After a failure nothing is normally freed: the driver may be hung, and exit frees everything.
    But an expected failure must not hide one in the clean-up, so that still runs unless a call
    failed. Then the case's resources are in an unknown state, and freeing them could fail too.
    """
    return not case.tainted and all(isinstance(error, CheckFailed | Relayed) for error in errors)


def _clean_up(case: CaseState, may_fail: bool) -> None:
    """Synchronise the GPUs and free everything. A kernel's fault may surface only now."""
    try:
        if lost := [capture.thread for capture in case.captures if not capture.is_shared]:
            raise PlanMistake(
                f"{lost[0]} ended while capturing, and no other thread can end that capture; "
                "give it a hip.stream_end_capture"
            )
        if devices := case.services.devices:
            _end_captures(case, list(case.captures))
            for device in sorted(case.devices_used):
                devices.gpu.call("hipSetDevice", device=device)
                devices.gpu.call("hipDeviceSynchronize")
        while may_fail and (failure := _release_until_a_check_fails(case)):
            case.end(Ending(failure))
        case.resources.release_all()
    except CallFailed as error:
        error.call = f"after the last step, {error.call}"
        case.end(Ending(error))
    except Exception as error:
        case.tainted = True
        case.end(Ending(error))


def _release_until_a_check_fails(case: CaseState) -> CheckFailed | None:
    try:
        case.resources.release_all()
    except CheckFailed as failure:
        return failure
    return None


def _judge_metrics(case: CaseState) -> None:
    metrics = case.metrics
    # If the case ended early, report that and not its lack of samples.
    for miss in (*metrics.misses(), *(() if case.ending else metrics.lacks())):
        case.end(miss)
    if timings := metrics.with_bounds(judged=False):
        reason = f"the emulator's timings are never judged, so {', '.join(timings)} had no bounds"
        if case.checks <= metrics.steps and not metrics.with_bounds(judged=True):
            case.end(Ending(Unsupported(f"{reason}, and the case checks nothing else")))
        else:
            case.output.append(f"[{reason}]\n")


def _describe_failure(case: CaseState, errors: list[BaseException], record: CaseRecord) -> None:
    fill_in(record, list(case.findings))
    if not isinstance(errors[0], CheckFailed | CallFailed | PlanMistake | Relayed):
        record.output += "".join(traceback.format_exception(errors[0]))
    record.threads = [ThreadState(t.name, t.step, t.state) for t in list(case.threads)]
    if stuck := [thread.name for thread in record.threads if thread.state == "running"]:
        record.message += f"\nStill running, and perhaps hung: {', '.join(stuck)}."
