"""The two ways to run a command on one node: a batch job, or a step of the present allocation.

Each node has a job or step to itself. One that spanned the fleet would wait for its busiest node,
and end with its first dead one.
"""

from __future__ import annotations

import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from planrunner.core.errors import CommandError
from planrunner.fleet import variables
from planrunner.fleet.logs import last_lines
from planrunner.fleet.request import Request
from planrunner.fleet.slurm import SlurmNode, SlurmRefused, call
from planrunner.fleet.states import JobState, Phase, job_state, step_ending, unlisted

_SCRIPT = '#!/bin/sh\nexec "$@"\n'
_ONE_TASK = ("--nodes=1", "--ntasks=1")
_WRONG_FOR_EVERY_NODE = re.compile(
    "invalid (partition|account|qos|wckey)|reservation is invalid|denied to requested reservation"
    "|No partition specified|not permitted to use this partition",
    re.IGNORECASE,
)
_SECONDS_TO_STOP = 10


class Launcher(Protocol):
    most_at_once: int | None

    def check_options(self) -> None:
        """Refuse options that no node could run with."""

    def obstacle(self, name: str, node: SlurmNode) -> str | None:
        """The reason that this node cannot be used, if there is one."""

    def start(self, name: str, node: SlurmNode, command: Sequence[str], log: Path) -> None: ...

    def states(self) -> dict[str, JobState]:
        """The state of each started node, in at most one request to the controller."""

    def cancel(self, names: Collection[str]) -> None: ...

    def cancel_all(self) -> None: ...


def job_name(run_id: str) -> str:
    return f"planrunner-{run_id}"


def cancel_jobs_of(run_id: str) -> None:
    """Cancel a run's jobs by name, which also finds any whose submission timed out."""
    call("scancel", f"--name={job_name(run_id)}")


class _Listed(NamedTuple):
    node: str
    state: JobState


class BatchJobs:
    most_at_once: int | None = None

    def __init__(self, run_id: str, request: Request) -> None:
        self._run_id = run_id
        self._request = request
        self._jobs: dict[str, str] = {}
        self._tried: set[str] = set()

    def check_options(self) -> None:
        _check_syntax("sbatch", self._request.options)
        try:
            self._sbatch("--test-only", *self._request.options)
        except SlurmRefused as refusal:
            if _WRONG_FOR_EVERY_NODE.search(str(refusal)):
                raise CommandError(f"Slurm refuses these options: {refusal}") from None

    def obstacle(self, name: str, node: SlurmNode) -> str | None:
        return str(node) if node.is_down or node.is_draining else None

    def start(self, name: str, node: SlurmNode, command: Sequence[str], log: Path) -> None:
        if name in self._tried:  # A submission can time out and yet go through.
            for queued, listed in self._queue().items():
                if listed.node == name:
                    self._jobs[name] = queued
                    return
        self._tried.add(name)
        answer = self._sbatch(
            *self._request.for_job(node.gpus),
            *_ONE_TASK,
            f"--nodelist={name}",
            f"--job-name={job_name(self._run_id)}",
            f"--output={_as_pattern(log)}",
            *("--no-requeue", "--parsable", "/dev/stdin"),
            *command,
        )
        if not (job := re.search("^([0-9]+)(;.*)?$", answer, re.MULTILINE)):
            raise SlurmRefused(f"sbatch named no job: {answer.strip()}")
        self._jobs[name] = job[1]

    def states(self) -> dict[str, JobState]:
        queue = self._queue()
        return {
            name: queue[job].state if job in queue else unlisted(job)
            for name, job in self._jobs.items()
        }

    def cancel(self, names: Collection[str]) -> None:
        call("scancel", *(self._jobs[name] for name in names))

    def cancel_all(self) -> None:
        cancel_jobs_of(self._run_id)

    def _sbatch(self, *words: str) -> str:
        environment = variables.for_launching(keep_shape=not self._request.whole_node)
        return call("sbatch", *words, stdin=_SCRIPT, environment=environment)

    def _queue(self) -> dict[str, _Listed]:
        listing = call(
            *("squeue", "--me", "--all", "--states=all", f"--name={job_name(self._run_id)}"),
            *("--noheader", "--Format=JobID:|,ReqNodes:|,State:|,exit_code:|,Reason:"),
        )
        lines = (line for line in listing.splitlines() if line.count("|") >= 4)
        return {
            job: _Listed(node, job_state(job, *fields))
            for job, node, *fields in (map(str.strip, line.split("|", 4)) for line in lines)
        }


class Steps:
    most_at_once: int | None = 200
    """Each srun takes about five ports, and sites often open only a thousand for it."""

    def __init__(self, run_id: str, request: Request, allocated: Mapping[str, int]) -> None:
        """`allocated` has each node's GPU count. By default a step asks for all of them."""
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
        try:
            with log.open("wb") as output:
                self._sruns[name] = subprocess.Popen(
                    ["srun", "--mpi=none", *options, *placement, *command],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=variables.for_launching(),
                    start_new_session=True,
                )
        except OSError as error:
            raise SlurmRefused(f"cannot start srun: {error.strerror}; lower --at-once") from None

    def states(self) -> dict[str, JobState]:
        for name, srun in self._sruns.items():
            if name not in self._ended and (code := srun.poll()) is not None:
                self._ended[name] = step_ending(code, last_lines(self._logs[name]))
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
    """Have Slurm parse the options. A final `--version` stops it before it does anything."""
    try:
        call(program, *options, "--version", environment=variables.for_launching())
    except SlurmRefused as refusal:
        raise CommandError(f"Slurm refuses these options: {refusal}") from None


def _as_pattern(path: Path) -> str:
    """Escape a file name. Slurm expands `%j` and the like, unless it has a backslash."""
    text = str(path)
    return text.replace("\\", "\\\\") if "\\" in text else text.replace("%", "%%")
