"""From `run`'s options to the execution that they ask for."""

import click

from planrunner.cli import inputs
from planrunner.cli.command_line import given_arguments, how_we_were_started
from planrunner.executor.discovery import Search
from planrunner.executor.folder import RERUN_FOLDER, OutputFolder
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.preflight import run_preflight
from planrunner.executor.resume import ResumeRequest
from planrunner.executor.run import Execution, RunOptions
from planrunner.executor.supervisor import Policy

_NEEDED_TO_RERUN = (
    *("plans", "settings", "params_files", "plugins"),
    *("backend", "topology", "faults", "startup_timeout", "timeout", "expect_gpus", "no_skips"),
    *("emulated_gpus", "emulated_nodes", "emulated_arch", "emulated_memory"),
)


def prepare_execution(
    context: click.Context, search: Search, folder: OutputFolder, interrupts: Interrupts
) -> Execution:
    given = context.params
    selection = inputs.selection_from(given)
    preflight = run_preflight(inputs.plans_from(given), selection, search, interrupts)
    inputs.print_problems(preflight.problems)
    for test in preflight.suite.tests:
        inputs.print_problems(test.overrun(preflight.selection, given["timeout"]))
    # So that looking into one failure does not displace the run that has them all.
    apart = folder.path if folder.path.name == RERUN_FOLDER else folder.path / RERUN_FOLDER
    options = RunOptions(
        machine=search.request,
        policy=Policy(**{name: given[name] for name in Policy._fields}),
        resumption=ResumeRequest(given["resume"], given["rerun_failed"], given["no_skips"]),
        rerun_command=[
            *(*how_we_were_started(), "run", *given_arguments(context, _NEEDED_TO_RERUN)),
            *("--out", str(apart)),
        ],
        plugins=[path.absolute() for path in given["plugins"]],
        repeat=given["repeat"],
    )
    return Execution(preflight, options, folder, interrupts)
