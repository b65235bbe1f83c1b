"""Slurm's client programs, and what they say about nodes. No shell is ever involved."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from planrunner.core.errors import CommandError, RunnerStopped
from planrunner.core.text import unknown
from planrunner.fleet import variables

_PROGRAMS = ("sbatch", "srun", "squeue", "scancel", "scontrol")
_LONGEST_CALL_S = 120
_NAME = r"\w[\w.-]*"
_NAMES = r"(?:[\w.-]|\[[0-9]+(?:[,-][0-9]+)*\])+"
_OUT_OF_SERVICE = {"DOWN", "ERROR", "FAIL", "FUTURE", "INVALID_REG"}
_CONTROLLER_IS_BUSY = re.compile(
    "Unable to contact|Socket timed out|Zero Bytes were|gave no answer|standby mode"
    "|Rate limit exceeded|Unable to create job record|temporarily"
)
_NAMED_LIMIT = re.compile(r"\b(?:QOS|Assoc|Max)[A-Z]\w+")


class SlurmRefused(RunnerStopped):
    """A program failed or did not answer. The message is in its own words."""

    @property
    def may_pass(self) -> bool:
        """Whether the error is temporary: a busy controller, or too many jobs queued."""
        said = str(self)
        # The sentence that speaks of the "job submit limit" is the same for every limit.
        if limit := _NAMED_LIMIT.search(said):
            return "Submit" in limit[0]
        return "job submit limit" in said or bool(_CONTROLLER_IS_BUSY.search(said))


@dataclass(frozen=True, slots=True)
class SlurmNode:
    state: str
    reason: str
    cpus: int
    """The CPUs that a job can have. A site may keep some for the system."""
    gpus: int
    partitions: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"Slurm has the node as {self.state}" + (f" ({self.reason})" if self.reason else "")

    @property
    def is_down(self) -> bool:
        flags = set(self.state.split("+"))
        is_silent = "NOT_RESPONDING" in flags and "POWER" not in self.state
        return is_silent or bool(flags & _OUT_OF_SERVICE)

    @property
    def is_draining(self) -> bool:
        """Whether the node takes no new job. It still serves an existing allocation."""
        return "DRAIN" in self.state.split("+")


def require_slurm() -> None:
    if absent := [program for program in _PROGRAMS if not shutil.which(program)]:
        raise CommandError(
            f"fleet needs Slurm, and {absent[0]} is not on PATH. Use a login node; or, without "
            "Slurm, `planrunner run` on each node and merge the folders with `planrunner report`"
        )


def call(*words: str, stdin: str = "", environment: Mapping[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            env=variables.for_queries() if environment is None else environment,
            timeout=_LONGEST_CALL_S,
            start_new_session=True,  # Ctrl-C is for us, and must not cut a submission in half.
        )
    except subprocess.TimeoutExpired:
        raise SlurmRefused(f"{words[0]} gave no answer in {_LONGEST_CALL_S} s") from None
    except OSError as error:
        raise SlurmRefused(f"cannot start {words[0]}: {error.strerror}") from None
    if done.returncode:
        said = "; ".join((done.stderr or done.stdout).strip().splitlines())
        raise SlurmRefused(said or f"{words[0]} exited with status {done.returncode}")
    return done.stdout


def allocated_nodelist() -> str | None:
    """The current allocation's node list, or None outside an allocation."""
    return os.environ.get("SLURM_JOB_NODELIST") if os.environ.get("SLURM_JOB_ID") else None


def allocated_gpus(nodelist: str) -> dict[str, int]:
    """Each node of the present allocation, with the number of GPUs that it was given there."""
    gpus = dict.fromkeys(expand(nodelist), 0)
    job = os.environ["SLURM_JOB_ID"]
    # For the last task of an array, scontrol shows every task.
    records = re.split("^(?=JobId=)", call("scontrol", "--details", "show", "job", job), flags=re.M)
    details = "".join(record for record in records if record.startswith(f"JobId={job} "))
    for nodes, gres in re.findall(r"^ +Nodes=(\S+) .*GRES=(\S+)", details, re.MULTILINE):
        gpus |= dict.fromkeys(expand(nodes), _count_gpus(gres))
    return gpus


def expand(nodelist: str) -> list[str]:
    """The names in a list such as `gpu[001-200],spare1`, each once. Each is a safe folder name."""
    # scontrol accepts malformed lists: `n[1-` gives the node `n]`.
    parts = nodelist.replace(",", " ").split()
    tidy = ",".join(parts)
    if re.fullmatch(rf"(?![-.]){_NAMES}(?:,{_NAMES})*", tidy):
        names = call("scontrol", "show", "hostnames", tidy).split()
        if names and all(re.fullmatch(_NAME, name) for name in names):
            return list(dict.fromkeys(names))
    raise CommandError(f"--nodelist: {nodelist!r} is not a list of nodes such as gpu[001-200],n7")


def describe_nodes() -> dict[str, SlurmNode]:
    """Describe every node of the cluster, with one request to the controller."""
    lines = call("scontrol", "--all", "--oneliner", "show", "nodes").splitlines()
    return dict(parse_node(line) for line in lines if line.startswith("NodeName="))


def nodes_in(partitions: str, nodes: Mapping[str, SlurmNode]) -> list[str]:
    """Every node of these partitions, whatever its state, except those not yet installed."""
    wanted, known = partitions.split(","), {p for node in nodes.values() for p in node.partitions}
    for partition in wanted:
        if partition not in known:
            raise CommandError(f"--partition: {unknown('partition', partition, known)}")
    return [
        name
        for name, node in nodes.items()
        if set(wanted).intersection(node.partitions) and "FUTURE" not in node.state
    ]


def parse_node(line: str) -> tuple[str, SlurmNode]:
    def field(name: str, value: str = r"\S*") -> str:
        match = re.search(rf"(?:^| ){name}=({value})", line)
        return match[1].strip() if match else ""

    return field("NodeName"), SlurmNode(
        state=field("State").replace("*", "+NOT_RESPONDING"),
        reason=field("Reason", r".*?(?= \[\S+@\S+\]| Comment=| Extra=|$)"),
        cpus=int(field("CPUEfctv", "[0-9]+") or field("CPUTot", "[0-9]+") or 0),
        gpus=_count_gpus(field("Gres")),
        partitions=tuple(filter(None, field("Partitions").split(","))),
    )


def _count_gpus(gres: str) -> int:
    """Count the GPUs in a GRES string.

    Examples are `gpu:a100:4(S:0-1),gpu:v100:2(S:0,2),mps:400` and a job's `gpu:a100(CNT:4)`.
    """
    resources = re.sub(r"\(.*?\)", "", re.sub(r"\(CNT(:[0-9]+)\)", r"\1", gres)).split(",")
    counts = (re.fullmatch("gpu(?::.*)?:([0-9]+)", resource) for resource in resources)
    return sum(int(match[1]) for match in counts if match)
