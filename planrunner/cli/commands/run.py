import sys
from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.command_line import given_arguments, how_we_were_started
from planrunner.cli.options import run_options
from planrunner.core.errors import ExitCode
from planrunner.executor.carry import CarryRequest
from planrunner.executor.folder import locked
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.run import Execution, RunOptions
from planrunner.executor.supervisor import Policy
from planrunner.executor.survey import take_survey

_NEEDED_TO_RERUN = (
    *("plans", "settings", "params_files", "plugins"),
    *("backend", "topology", "faults", "startup_timeout", "timeout", "expect_gpus", "no_skips"),
)


@click.command("run")
@run_options
@click.pass_context
def command(context: click.Context, /, **given: Any) -> ExitCode:
    """Run plans, and write results.jsonl, junit.xml and report.html.

    \b
    Examples:
      planrunner run plans/numa.yaml
      planrunner run plans/numa.yaml --backend sim --topology mi250x-nps4
      planrunner run plans/numa.yaml --set size=1GiB --where 'gpu == 3'
      planrunner run plans --resume

    \b
    Exit status:
      0 all well           2 bad plan or usage    4 the runner could not go on
      1 a case went wrong  3 the wrong machine    5 nothing ran
    """
    carry = CarryRequest(given["resume"], given["rerun_failed"], given["no_skips"])
    with Interrupts() as interrupts, locked(given["out"]) as folder:
        folder.make_way(carrying_on=bool(carry))
        request, selection = inputs.machine_request_from(given), inputs.selection_from(given)
        survey = take_survey(inputs.plans_from(given), selection, request, interrupts)
        inputs.print_problems(survey.problems)
        options = RunOptions(
            machine=request,
            policy=Policy(
                jobs=given["jobs"],
                retries=given["retries"],
                fail_fast=given["fail_fast"],
                no_skips=given["no_skips"],
                timeout=given["timeout"],
                startup_timeout=request.startup_timeout,
            ),
            carry=carry,
            rerun_command=[
                *how_we_were_started(),
                "run",
                *given_arguments(context, _NEEDED_TO_RERUN),
            ],
            plugins=[path.absolute() for path in given["plugins"]],
            repeat=given["repeat"],
        )
        return Execution(survey, options, folder, interrupts).run(sys.stdout)
