from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.option_types import DURATION
from planrunner.cli.options import expectations_option, plan_options
from planrunner.core.text import count, one_line
from planrunner.plan.cases.overruns import overruns_without_machine
from planrunner.plan.expectations import load_expectations


@click.command("validate")
@plan_options
@expectations_option
@click.option("--timeout", type=DURATION, help="The --timeout that the run will have.")
def command(timeout: float | None, **given: Any) -> None:
    """Check plans for mistakes. Touches no hardware and runs nothing.

    Each problem is one line, FILE:LINE:COLUMN: message. Warnings do not change the exit status.

    \b
    Example:
      planrunner validate plans
    """
    plans = inputs.plans_from(given)
    inputs.check_matrices(plans)
    for plan in plans:
        inputs.print_problems(overruns_without_machine(plan, timeout))
        click.echo(one_line(f"{plan.path}: valid, {count(len(plan.tests), 'test')}"))
    for path in given["expectations"]:
        entries = count(len(load_expectations([path])), "entry", "entries")
        click.echo(one_line(f"{path}: valid, {entries}"))
