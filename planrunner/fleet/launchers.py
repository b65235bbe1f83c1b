"""The two ways to run a command on one node: a batch job, or a step of the present allocation.

Each node has a job or step to itself. One that spanned the fleet would wait for its busiest node,
and end with its first dead one.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from planrunner.core.errors import CommandError
from planrunner.core.text import describe_exit
from planrunner.fleet.logs import last_lines
from planrunner.fleet.request import Request
from planrunner.fleet.slurm import SlurmNode, SlurmRefused, call

_SCRIPT = '#!/bin/sh\nexec "$@"\n'
_ONE_TASK = ("--nodes=1", "--ntasks=1")
_ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "NODE_FAIL", "BOOT_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT"),
}
_WRONG_FOR_EVERY_NODE = re.compile("invalid (partition|account|qos)|reservation is invalid", re.I)
_SHAPE_OF_THE_ALLOCATION = re.compile(
    "SLURM_(NTASKS|NPROCS|GPUS|CPUS_PER_|TRES_PER_|CPU_BIND|MEM_BIND|GPU_BIND|DISTRIBUTION|HINT)"
)
"""srun reads these as options, such as 64 GPUs for a step that has one node."""
_SECONDS_TO_STOP = 10


class Phase(Enum):
    QUEUED = auto()
    RUNNING = auto()
    ENDED = auto()


@dataclass(frozen=True, slots=True)
class JobState:
    phase: Phase
    account: str
    """In words, such as `job 12 is PENDING (Resources)`."""
    exit_code: int | None = None
    """If the command ended by itself."""


class Launcher(Protocol):
    most_at_once: int | None

    def check_options(self) -> None:
        """Refuse options that no node could run with."""

    def obstacle(self, name: str, node: SlurmNode) -> str | None:
        """Why there is no use in asking for this node."""

    def start(self, name: str, node: SlurmNode, command: Sequence[str], log: Path) -> None: ...

    def states(self) -> dict[str, JobState]:
        """Of each node that was started, for at most one request to the controller."""

    def cancel(self, names: Collection[str]) -> None: ...

    def cancel_all(self) -> None: ...


def job_name(run_id: str) -> str:
    return f"planrunner-{run_id}"


def cancel_jobs_of(run_id: str) -> None:
    """By name, which also finds a job whose submission timed out and yet went through."""
    call("scancel", f"--name={job_name(run_id)}")


class BatchJobs:
    most_at_once: int | None = None

    def __init__(self, run_id: str, request: Request) -> None:
        self._run_id = run_id
        self._request = request
        self._jobs: dict[str, str] = {}

    def check_options(self) -> None:
        _check_syntax("sbatch", self._request.options)
        try:
            call("sbatch", "--test-only", *self._request.options, stdin=_SCRIPT)
        except SlurmRefused as refusal:
            if _WRONG_FOR_EVERY_NODE.search(str(refusal)):
                raise CommandError(f"Slurm refuses these options: {refusal}") from None

    def obstacle(self, name: str, node: SlurmNode) -> str | None:
        return str(node) if node.is_down or node.is_draining else None

    def start(self, name: str, node: SlurmNode, command: Sequence[str], log: Path) -> None:
        answer = call(
            "sbatch",
            *self._request.for_job(node.gpus),
            *_ONE_TASK,
            f"--nodelist={name}",
            f"--job-name={job_name(self._run_id)}",
            f"--output={_as_pattern(log)}",
            *("--no-requeue", "--parsable", "/dev/stdin"),
            *command,
            stdin=_SCRIPT,
        )
        if not (job := re.search("^([0-9]+)(;.*)?$", answer, re.MULTILINE)):
            raise SlurmRefused(f"sbatch named no job: {answer.strip()}")
        self._jobs[name] = job[1]

    def states(self) -> dict[str, JobState]:
        listing = call(
            *("squeue", "--me", "--all", "--states=all", f"--name={job_name(self._run_id)}"),
            *("--noheader", "--Format=JobID:|,State:|,exit_code:|,Reason:"),
        )
        rows = (line.split("|", 3) for line in listing.splitlines() if line.count("|") >= 3)
        known = {row[0]: _job_state(*row) for row in rows}
        return {
            name: known.get(job) or JobState(Phase.ENDED, f"job {job} has left the queue")
            for name, job in self._jobs.items()
        }

    def cancel(self, names: Collection[str]) -> None:
        call("scancel", *(self._jobs[name] for name in names))

    def cancel_all(self) -> None:
        cancel_jobs_of(self._run_id)


class Steps:
    most_at_once: int | None = 200
    """Each srun takes about five ports, and sites often open only a thousand for it."""

    def __init__(self, run_id: str, request: Request, allocated: Mapping[str, int]) -> None:
        """`allocated` has each node's GPUs. Unless told, a step asks for all the allocation's."""
        self._run_id = run_id
        self._request = request
        self._allocated = allocated
        self._sruns: dict[str, subprocess.Popen[bytes]] = {}
        self._logs: dict[str, Path] = {}
        self._ended: dict[str, JobState] = {}

    def check_options(self) -> None:
        _check_syntax("srun", self._request.options)

    def obstacle(self, name: str, node: SlurmNode) -> str | None:
        if node.is_down:
            return str(node)
        return None if name in self._allocated else "the node is not in this allocation"

    def start(self, name: str, node: SlurmNode, command: Sequence[str], log: Path) -> None:
        placement = (*_ONE_TASK, f"--nodelist={name}", f"--job-name={job_name(self._run_id)}")
        options = self._request.for_step(self._allocated[name])
        self._logs[name] = log
        environment = {k: v for k, v in os.environ.items() if not _SHAPE_OF_THE_ALLOCATION.match(k)}
        try:
            with log.open("wb") as output:
                self._sruns[name] = subprocess.Popen(
                    ["srun", "--mpi=none", *options, *placement, *command],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=environment,
                    start_new_session=True,
                )
        except OSError as error:
            raise SlurmRefused(f"cannot start srun: {error.strerror}; lower --at-once") from None

    def states(self) -> dict[str, JobState]:
        for name, srun in self._sruns.items():
            if name not in self._ended and (code := srun.poll()) is not None:
                self._ended[name] = _step_ending(code, self._logs[name])
        going = JobState(Phase.RUNNING, "its srun was still going")
        return dict.fromkeys(self._sruns, going) | self._ended

    def cancel(self, names: Collection[str]) -> None:
        for name in names:
            self._sruns[name].terminate()

    def cancel_all(self) -> None:
        self.cancel(self._sruns)
        with suppress(subprocess.TimeoutExpired):
            for srun in self._sruns.values():
                srun.wait(_SECONDS_TO_STOP)
        for srun in self._sruns.values():
            srun.kill()


def _check_syntax(program: str, options: Sequence[str]) -> None:
    """Options are read in order, and `--version` ends the program before it does anything."""
    try:
        call(program, *options, "--version")
    except SlurmRefused as refusal:
        raise CommandError(f"Slurm refuses these options: {refusal}") from None


def _as_pattern(path: Path) -> str:
    """Slurm replaces `%j` and the like in a file's name, unless the name has a backslash."""
    text = str(path)
    return text.replace("\\", "\\\\") if "\\" in text else text.replace("%", "%%")


def _job_state(job: str, state: str, wait_status: str, reason: str) -> JobState:
    if state in ("COMPLETED", "FAILED") and reason.strip() in ("None", "NonZeroExitCode"):
        code, signal = divmod(int(wait_status), 256)
        account = f"job {job} {describe_exit(-(signal & 0x7F) if signal else code)}"
        return JobState(Phase.ENDED, account, None if signal else code)
    because = "" if reason.strip() == "None" else f" ({reason.strip()})"
    if state in _ENDED:
        return JobState(Phase.ENDED, f"job {job} ended as {state}{because}")
    # Whatever is neither at work nor over is waiting: pending, booting its node, or suspended.
    phase = Phase.RUNNING if state in ("RUNNING", "COMPLETING") else Phase.QUEUED
    return JobState(phase, f"job {job} was {state}{because}")


def _step_ending(code: int, log: Path) -> JobState:
    """srun gives 1 for its own troubles too, and 0 for a node that died. Only its words tell."""
    said = "\n".join(line for line in last_lines(log) if line.startswith("srun: error"))
    if "Node failure" in said:
        return JobState(Phase.ENDED, "its step ended in a node failure")
    is_commands = code == 0 or "Exited with exit code" in said
    return JobState(Phase.ENDED, f"its srun {describe_exit(code)}", code if is_commands else None)
