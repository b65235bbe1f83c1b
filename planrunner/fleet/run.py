"""One fleet run, from a list of nodes to the merged reports."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TextIO

from planrunner.core.errors import CommandError, ExitCode, RunnerStopped
from planrunner.core.text import count
from planrunner.core.waivers import Waiver
from planrunner.executor.folder import new_run_id, writing_to
from planrunner.executor.interrupts import Interrupts
from planrunner.fleet import slurm
from planrunner.fleet.folder import FleetFolder
from planrunner.fleet.launchers import BatchJobs, Launcher, Steps, cancel_jobs_of, job_name
from planrunner.fleet.progress import FleetProgress
from planrunner.fleet.request import Request
from planrunner.fleet.results import fleet_results
from planrunner.fleet.resume import carry_over
from planrunner.fleet.roster import Member, Roster
from planrunner.fleet.watch import Patience, Watch
from planrunner.reports.analysis.summary import Summary
from planrunner.reports.screen import Screen
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import write_reports


@dataclass(frozen=True, slots=True)
class FleetOptions:
    nodelist: str | None
    run_arguments: Sequence[str]
    """The arguments for each node's `planrunner run`."""
    digest: str
    counts_gpus: bool
    request: Request
    patience: Patience
    resume: bool = False
    rerun_failed: bool = False
    partition: str | None = None
    fail_outliers: bool = False
    waivers: Sequence[Waiver] = ()


class FleetRun:
    def __init__(self, options: FleetOptions, folder: FleetFolder) -> None:
        """Everything that can be refused is refused here, before any job is submitted."""
        self._options = options
        self._folder = folder
        self._earlier = folder.earlier
        if options.rerun_failed and not options.resume and not self._earlier:
            raise CommandError(
                f"--rerun-failed found no earlier fleet run in {folder.path}; name it with --out"
            )
        slurm.require_slurm()
        self._allocation = slurm.allocated_nodelist()
        self._nodes = _describe_nodes()
        self._roster = self._new_roster(self._names())
        self._launcher = self._choose_launcher()
        self._launcher.check_options()

    def _names(self) -> list[str]:
        given = self._options.nodelist
        if (nodelist := self._allocation if given is None else given) is not None:
            return slurm.expand(nodelist)
        if self._earlier:
            return list(self._earlier.members)
        if self._options.partition is not None:
            return slurm.nodes_in(self._options.partition, self._nodes)
        raise CommandError(
            "name the nodes with --nodelist or --partition, or run this inside an allocation"
        )

    def _new_roster(self, names: Sequence[str]) -> Roster:
        options = self._options
        members = {name: Member(name) for name in names}
        for member in members.values():
            if node := self._nodes.get(member.name):
                member.cpus, member.gpus = node.cpus, node.gpus
                member.slurm_options = options.request.for_job(node.gpus)
        # Leaving the flag out must not clear the outliers of a run that is carried on.
        judging = self._earlier if self._earlier and not options.fail_outliers else options
        return Roster(
            home=self._folder.path,
            run_id=new_run_id(),
            digest=options.digest,
            whole_nodes=options.request.whole_node,
            counts_gpus=options.counts_gpus,
            members=members,
            fail_outliers=judging.fail_outliers,
            waivers=list(judging.waivers),
        )

    def _choose_launcher(self) -> Launcher:
        run_id, request = self._roster.run_id, self._options.request
        if self._allocation:
            return Steps(run_id, request, slurm.allocated_gpus(self._allocation))
        return BatchJobs(run_id, request)

    def run(self, interrupts: Interrupts, stream: TextIO) -> tuple[ExitCode, Summary]:
        roster, out, screen = self._roster, self._folder.path, Screen(stream)
        to_visit = self._begin()
        self._announce(screen, to_visit)
        with writing_to(out):
            try:
                self._watch(to_visit, interrupts, screen)
                roster.finished = True
            except Exception as error:
                for member in roster.members.values():
                    member.fate = member.fate or f"the fleet command broke down: {error!r}"
                raise
            finally:  # Whatever went wrong, the nodes that have answered are reported.
                roster.save()
                results = list(fleet_results(roster).values())
                summary = write_reports(results, out, all_shards=False)
        print_summary(summary, out, stream)
        return (interrupts.exit_code if interrupts else summary.exit_code), summary

    def _watch(self, names: Sequence[str], interrupts: Interrupts, screen: Screen) -> None:
        with FleetProgress(screen, len(names)) as progress:
            Watch(
                self._roster,
                self._launcher,
                self._command_for,
                self._options.patience,
                progress,
                interrupts,
                self._nodes,
            ).run(names)

    def _begin(self) -> list[str]:
        """Set up the folder and the roster, and return the nodes to run on."""
        folder, roster = self._folder, self._roster
        to_visit = list(roster.members)
        if self._earlier:
            to_visit = carry_over(folder, self._earlier, roster, self._options.rerun_failed)
        if folder.found and not folder.found.finished:
            cancel_jobs_of(folder.found.run_id)
        folder.begin(roster)
        return to_visit

    def _announce(self, screen: Screen, to_visit: Sequence[str]) -> None:
        roster, earlier = self._roster, self._earlier
        means = "steps of this allocation" if self._allocation else "batch jobs"
        screen.line(
            (count(len(to_visit), "node"), "bold"),
            f" as {means} named {job_name(roster.run_id)}; logs in {roster.nodes_folder}",
        )
        if earlier and not roster.digest:
            screen.line("A suite's programs may have changed, so every node is visited again.")
        elif earlier and earlier.digest != roster.digest:
            screen.line("The plans, params or flags have changed, so every node is visited again.")
        elif earlier:
            kept = count(len(roster.members) - len(to_visit), "node")
            screen.line(f"The results of {kept} are kept from run {earlier.run_id}.")

    def _command_for(self, name: str) -> list[str]:
        options = self._options
        out = self._roster.journal(name).parent.absolute()
        command = [sys.executable, "-m", "planrunner", "run", *options.run_arguments]
        if self._roster.members[name].inherited:
            # Always `--resume`: results that a repair has made stale are run again, not left out.
            command += ["--resume", *["--rerun-failed"] * options.rerun_failed]
        return [*command, "--out", str(out)]


def _describe_nodes() -> Mapping[str, slurm.SlurmNode]:
    try:
        return slurm.describe_nodes()
    except slurm.SlurmRefused as refusal:
        raise RunnerStopped(f"Slurm does not answer: {refusal}; try `scontrol ping`") from None
