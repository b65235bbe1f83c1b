"""Converts the options of `run` and similar commands to the executor's inputs."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from planrunner.cli.baseline_input import baseline_from
from planrunner.cli.command_line import given_arguments, how_we_were_started
from planrunner.core import shipped
from planrunner.core.errors import CommandError, InvalidInput, PlanMistake, Position, Problem
from planrunner.core.text import printable
from planrunner.executor.discovery import Search
from planrunner.executor.folder import RERUN_FOLDER, OutputFolder
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.options import RunOptions
from planrunner.executor.preflight import run_preflight
from planrunner.executor.resume import ResumeRequest
from planrunner.executor.run import Execution
from planrunner.executor.supervisor import Policy
from planrunner.expressions import Expression
from planrunner.plan.cases.coverage import in_full
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import check_without_machine
from planrunner.plan.expectations import load_expectations
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from planrunner.plan.plan import Plan
from planrunner.steps.plugins import load_steps

Options = Mapping[str, Any]
_MAIN_JOB = Path("plans/numa.yaml")
_POLICY = ("jobs", "retries", "fail_fast", "no_skips", "timeout", "startup_timeout", "duration")
_NEEDED_TO_EXPORT = (
    *("plans", "settings", "params_files", "plugins"),
    *("backend", "topology", "faults", "startup_timeout", "timeout"),
    *("emulated_gpus", "emulated_nodes", "emulated_arch", "emulated_memory"),
)
_NEEDED_TO_RERUN = (
    *_NEEDED_TO_EXPORT,
    *("expectations", "expect_gpus", "no_skips", "baseline", "tolerance", "waivers"),
)


def prepare_execution(
    context: click.Context, search: Search, folder: OutputFolder, interrupts: Interrupts
) -> Execution:
    given = context.params
    selection, expectations = selection_from(given), load_expectations(given["expectations"])
    plans, baseline = plans_from(given), baseline_from(given)
    preflight = run_preflight(plans, selection, search, interrupts)
    print_problems(preflight.problems)
    for test in preflight.suite.tests:
        print_problems(test.overrun(preflight.selection, given["timeout"]))
    # So that looking into one failure does not displace the run that has them all.
    apart = folder.path if folder.path.name == RERUN_FOLDER else folder.path / RERUN_FOLDER
    options = RunOptions(
        machine=search.request,
        policy=Policy(**{name: given[name] for name in _POLICY}, deadline=search.request.deadline),
        resumption=ResumeRequest(given["resume"], given["rerun_failed"], given["no_skips"]),
        rerun_command=[*_command(context, "run", _NEEDED_TO_RERUN), "--out", str(apart)],
        export_command=_command(context, "export", _NEEDED_TO_EXPORT),
        plugins=[path.absolute() for path in given["plugins"]],
        repeat=given["repeat"],
        shuffle=given["shuffle"],
        expectations=expectations,
        baseline=baseline,
    )
    return Execution(preflight, options, folder, interrupts)


def _command(context: click.Context, name: str, needed: Collection[str]) -> list[str]:
    """A command that repeats this run's inputs. It keeps `--coverage full`, which adds cases."""
    coverage = ("--coverage", "full") if context.params["coverage"] == "full" else ()
    return [*how_we_were_started(), name, *given_arguments(context, needed), *coverage]


def plans_from(options: Options) -> list[Plan]:
    load_steps(options["plugins"], lazily=True)
    overrides = read_overrides(options["params_files"], options["settings"])
    plans = load_plans([_or_shipped(path) for path in options["plans"]], overrides)
    return list(map(in_full, plans)) if options.get("coverage") == "full" else plans


def _or_shipped(path: Path) -> Path:
    """Use the shipped NUMA plan if there is no plans folder, as after a plain install.

    No other plan is substituted: a site's own acceptance.yaml would check far more than ours.
    """
    stand_in = shipped.PLANS / path.name
    if path.parent != _MAIN_JOB.parent or path.parent.exists() or not stand_in.is_file():
        return path
    if path != _MAIN_JOB:
        remedy = "change to the folder that has it, or write ours with `planrunner init --examples`"
        raise InvalidInput.at(Position(str(path)), f"there is no plans folder here; {remedy}")
    click.echo(f"There is no plans folder here, so {path} is the one planrunner ships.", err=True)
    return stand_in


def selection_from(options: Options) -> Selection:
    try:
        conditions = tuple(
            Expression.parse(text.removeprefix("$")) for text in options["conditions"]
        )
    except PlanMistake as mistake:
        raise CommandError(f"--where: {mistake}") from None
    return Selection(
        keywords=options["keywords"],
        ids=frozenset(options["ids"]),
        tags=options["tags"],
        conditions=conditions,
        shard=options["shard"],
        excluded_tags=options["excluded_tags"],
        coverage=None if options["coverage"] == "full" else options["coverage"],
    )


def check_matrices(plans: list[Plan]) -> None:
    """Check the matrices as far as is possible without a machine, and print any warnings."""
    problems = [problem for plan in plans for problem in check_without_machine(plan)]
    if not all(problem.is_warning for problem in problems):
        raise InvalidInput(problems)
    print_problems(problems)


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in sorted(problems):
        click.echo(printable(str(problem)), err=True)
