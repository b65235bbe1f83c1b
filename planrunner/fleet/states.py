"""Reads what squeue and srun say of a job. A reply that is not understood is quoted as it is."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from planrunner.core.text import describe_exit

_ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "NODE_FAIL", "BOOT_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT"),
}
_AT_WORK = {"RUNNING", "COMPLETING", "RESIZING", "SIGNALING", "STAGE_OUT"}
_NO_REASON = ("None", "")
_CANNOT_OPEN_OUTPUT = ("4021", "0:53")
"""Slurm's own error number, and what 23.02 and later make of it by reading it as a wait status."""


class Phase(Enum):
    QUEUED = auto()
    RUNNING = auto()
    ENDED = auto()


@dataclass(frozen=True, slots=True)
class JobState:
    phase: Phase
    account: str
    """The state in words, such as `job 12 is PENDING (Resources)`."""
    exit_code: int | None = None
    """Set only if the command ended by itself."""
    is_unexplained: bool = False
    """Slurm does not tell how it ended, so it may have ended well, or not yet."""


def job_state(job: str, state: str, exit_text: str, reason: str) -> JobState:
    """Interpret squeue's fields JobID, State, exit_code and Reason."""
    if state == "COMPLETED":  # Its reason may be left over from the time that it waited.
        return JobState(Phase.ENDED, f"job {job} {describe_exit(0)}", 0)
    if state == "FAILED":
        return _failure(job, exit_text, reason)
    if state in _ENDED:
        return JobState(Phase.ENDED, f"job {job} ended as {state}{_because(reason)}")
    # Whatever is neither at work nor over is waiting: pending, booting its node, or suspended.
    phase = Phase.RUNNING if state in _AT_WORK else Phase.QUEUED
    return JobState(phase, f"job {job} was {state}{_because(reason)}")


def unlisted(job: str) -> JobState:
    """The state of a job that squeue no longer lists, as happens MinJobAge after its end."""
    return JobState(Phase.ENDED, f"job {job} has left the queue", is_unexplained=True)


def step_ending(code: int, log: Iterable[str]) -> JobState:
    """Interpret srun's exit from its log.

    Its status is 1 for its own errors too, and 0 for a node that died.
    """
    said = "\n".join(line for line in log if line.startswith("srun: error"))
    if "Node failure" in said:
        return JobState(Phase.ENDED, "its step ended in a node failure")
    is_commands = code == 0 or "Exited with exit code" in said
    return JobState(Phase.ENDED, f"its srun {describe_exit(code)}", code if is_commands else None)


def _failure(job: str, exit_text: str, reason: str) -> JobState:
    if exit_text in _CANNOT_OPEN_OUTPUT:
        remedy = "--out must be on a shared file system that the node can write to"
        return JobState(Phase.ENDED, f"job {job} could not open its log ({remedy})")
    code = _exit_code(exit_text)
    if code and code < 0:
        return JobState(Phase.ENDED, f"job {job} {describe_exit(code)}")
    if code and reason in (*_NO_REASON, "NonZeroExitCode"):
        return JobState(Phase.ENDED, f"job {job} {describe_exit(code)}", code)
    account = f"job {job} ended as FAILED{_because(reason)}"
    return JobState(Phase.ENDED, account, is_unexplained=reason != "JobLaunchFailure")


def _exit_code(text: str) -> int | None:
    """Parse a job's exit code. It is negative for a signal, as in `subprocess`.

    Slurm 22.05 prints a wait status, or an error number of its own. Later ones print
    STATUS:SIGNAL, or nothing.
    """
    if pair := re.fullmatch("([0-9]{1,3}):([0-9]{1,3})", text):
        return -int(pair[2]) or int(pair[1])
    if re.fullmatch("[0-9]{1,5}", text):
        status, signal = divmod(int(text), 256)
        if not (status and signal):
            return -(signal & 0x7F) or status
    return None


def _because(reason: str) -> str:
    return "" if reason in _NO_REASON else f" ({reason})"
