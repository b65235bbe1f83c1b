"""The separate things that went wrong in one case. An xfail must account for each of them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from planrunner.core.errors import CallFailed, CheckFailed, PlanMistake, Unsupported
from planrunner.core.machine import Machine
from planrunner.core.records import CaseRecord, Cause, Failure, Status, StepOutline
from planrunner.core.text import shorten
from planrunner.engine.trail import Trail, frame
from planrunner.host.confinement import memlock_hint

_MOST_LISTED = 20
_LONGEST_MESSAGE = 20_000
_GPU_BY_NUMBER = re.compile(r"(?:\bGPU|\(gpu is) ([0-9]{1,4})\b")
"""Matches a GPU's number as a label or a loop over `gpu` writes it."""


class Ending(NamedTuple):
    """An exception that ends a case, and where it was raised."""

    error: BaseException
    step: int | None = None
    thread: str | None = None
    trail: Trail = ()


class Finding(NamedTuple):
    """A failure, as plain data."""

    status: Status
    message: str
    failure: Failure = Failure()
    is_crash: bool = False
    """A crash or a timeout, in the case's own steps, clean-up or exit."""
    is_mistake: bool = False
    """The plan or a plugin is at fault, and not the machine."""


class Relayed(Exception):
    """A failure in a process that the case spawned."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


def status_of(error: BaseException) -> Status:
    if isinstance(error, Relayed):
        return error.finding.status
    if isinstance(error, Unsupported):
        return Status.SKIPPED
    return Status.FAILED if isinstance(error, CheckFailed | CallFailed) else Status.ERROR


def describe(ending: Ending, outline: Sequence[StepOutline], machine: Machine) -> Finding:
    error, message = ending.error, str(ending.error)
    step = None if ending.step is None else outline[ending.step]
    expected = actual = pages = None
    if isinstance(error, CheckFailed):
        expected, actual, pages = error.expected, error.actual, error.pages
    elif isinstance(error, CallFailed):
        expected, actual = "success", error.status
        if hint := memlock_hint(machine, error):
            message += f"; {hint}"
    elif isinstance(error, PlanMistake):
        message = f"{step.name}: {error}" if step else message
    else:
        message = f"{step.name if step else 'the runner'} raised {error!r}"
    line = step.line if step else None
    failure = Failure(ending.step, line, ending.thread, expected, actual, pages)
    if isinstance(error, Relayed):
        found = error.finding
        failure = failure if found.failure.step is None else found.failure
        return found._replace(message=frame(found.message, ending.trail), failure=failure)
    status, message = status_of(error), frame(shorten(message, _LONGEST_MESSAGE), ending.trail)
    is_mistake = status is Status.ERROR and not isinstance(error, OSError | MemoryError)
    failure = replace(failure, gpus=_gpus_named(message, machine))
    return Finding(status, message, failure, is_mistake=is_mistake)


def _gpus_named(message: str, machine: Machine) -> list[str]:
    numbers = dict.fromkeys(map(int, _GPU_BY_NUMBER.findall(message)))
    return [pci for n in numbers if n < len(machine.gpus) and (pci := machine.gpus[n].pci)]


def fill_in(record: CaseRecord, findings: Sequence[Finding]) -> None:
    """Record the findings. The first sets the status, and the message lists each distinct one."""
    first = findings[0]
    messages: dict[str, str] = {}
    for each in findings:
        thread = each.failure.thread
        is_elsewhere = thread not in (None, first.failure.thread)
        messages.setdefault(each.message, f"{thread}: " * is_elsewhere + each.message)
    listed = list(messages.values())[:_MOST_LISTED]
    if len(messages) > len(listed):
        listed.append(f"and {len(messages) - len(listed):,} more")
    record.status, record.failure = first.status, first.failure
    record.cause = Cause.MISTAKE if all(each.is_mistake for each in findings) else None
    record.message = shorten("\n".join(listed), _LONGEST_MESSAGE)
