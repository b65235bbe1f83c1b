"""Each fleet node's result: its journal with what Slurm adds, or why it has none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from planrunner.core.errors import ExitCode
from planrunner.core.records import (
    RUNNER_TEST,
    CaseRecord,
    MissingRun,
    Result,
    Run,
    RunEnd,
    RunHeader,
    Status,
)
from planrunner.core.text import count
from planrunner.fleet.logs import log_tail
from planrunner.fleet.roster import Member, Roster
from planrunner.reports.outliers import with_outliers_failed

_UNWATCHED = "the fleet command was killed before it heard from this node, or is still going"
_GPU_REMEDY = (
    "Check its driver, and that the job is given every GPU. To say what is right, use "
    "--expect-gpus N, or --backend none for host cases alone"
)
_CPU_REMEDY = "Ask for the whole node (salloc --exclusive), or accept a part with --allow-partial"


def fleet_results(roster: Roster) -> dict[str, Result]:
    results = {name: _as_left(roster, member) for name, member in roster.members.items()}
    runs = {name: result for name, result in results.items() if isinstance(result, Run)}
    # Where Slurm knows of no GPUs at all, the only sign that one node lacks them is the others.
    expects_some = not any(member.gpus for member in roster.members.values()) and any(
        run.header.machine.gpus for run in runs.values()
    )
    for name, run in runs.items():
        results[name] = _judged(roster, roster.members[name], run, expects_some)
    if roster.fail_outliers:
        judged = with_outliers_failed(list(results.values()), roster.waivers)
        return dict(zip(results, judged, strict=True))
    return results


def node_result(roster: Roster, name: str) -> Result:
    """One node's result, without comparing it with the other nodes."""
    result = _as_left(roster, roster.members[name])
    return _judged(roster, roster.members[name], result) if isinstance(result, Run) else result


def _as_left(roster: Roster, member: Member) -> Result:
    run, log, fate = (
        roster.own_run(member.name),
        roster.log(member.name),
        member.fate or _UNWATCHED,
    )
    if run is None:
        return MissingRun(member.name, fate, log_tail(log))
    if run.header.host != member.name:
        return MissingRun(member.name, f"its job ran on {run.header.host} instead")
    run = replace(run, header=_on_its_node(roster, member, run.header))
    if run.end and run.end.exit_code not in (ExitCode.INTERRUPTED, ExitCode.TERMINATED):
        return run
    output = log_tail(log, farewell=run.end.stopped if run.end else "")
    return replace(run, end=RunEnd(ExitCode.FAILED, stopped=fate), output=output)


def _on_its_node(roster: Roster, member: Member, header: RunHeader) -> RunHeader:
    """Wrap a header's commands in srun, since otherwise they would test the login node."""
    srun = ["srun", *member.slurm_options, "--ntasks=1", f"--nodelist={member.name}"]
    command = takewhile(lambda word: word != "--out", header.rerun)
    rerun = [*srun, *command, "--out", str(roster.home / "reruns" / member.name)]
    return replace(header, rerun=rerun, export=header.export and [*srun, *header.export])


def _judged(roster: Roster, member: Member, run: Run, expects_some_gpu: bool = False) -> Run:
    """Flag a node that was tested only in part, since its smaller matrix may well pass."""
    shortfalls = list(_shortfalls(roster, member, run, expects_some_gpu))
    if not shortfalls:
        return run
    if not roster.whole_nodes:
        notes = [*run.header.notes, *(finding for _, finding, _ in shortfalls)]
        return replace(run, header=replace(run.header, notes=notes))
    faults = [
        CaseRecord(f"{RUNNER_TEST}[all {part}]", Status.FAILED, message=f"{finding}. {remedy}")
        for part, finding, remedy in shortfalls
    ]
    return replace(
        run,
        header=replace(run.header, planned=run.header.planned + len(faults)),
        cases=_Chain(faults, run.cases),
        end=run.end and replace(run.end, exit_code=ExitCode.WRONG_MACHINE),
    )


def _shortfalls(
    roster: Roster, member: Member, run: Run, expects_some_gpu: bool
) -> Iterator[tuple[str, str, str]]:
    cpus, gpus = len(run.header.machine.cpus), len(run.header.machine.gpus)
    if not run.header.topology and cpus < member.cpus:
        finding = f"the job could use {count(cpus, 'CPU')}, and Slurm lists {member.cpus}"
        yield "CPUs", finding, _CPU_REMEDY
    if roster.counts_gpus and gpus < member.gpus:
        finding = f"the job found {count(gpus, 'GPU')}, and Slurm lists {member.gpus}"
        yield "GPUs", finding, _GPU_REMEDY
    elif roster.counts_gpus and expects_some_gpu and not gpus:
        yield "GPUs", "the job found no GPU, and other nodes have some", _GPU_REMEDY


@dataclass(frozen=True, slots=True)
class _Chain:
    """Two iterables in sequence. Unlike `itertools.chain`, it can be iterated again."""

    first: Iterable[CaseRecord]
    second: Iterable[CaseRecord]

    def __iter__(self) -> Iterator[CaseRecord]:
        yield from self.first
        yield from self.second
