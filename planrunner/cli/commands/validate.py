from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.options import plan_options
from planrunner.core.text import count, one_line


@click.command("validate")
@plan_options
def command(**given: Any) -> None:
    """Check plans for mistakes. Touches no hardware and runs nothing.

    Each problem is one line, FILE:LINE:COLUMN: message. Warnings do not change the exit status.

    \b
    Example:
      planrunner validate plans
    """
    plans = inputs.plans_from(given)
    inputs.check_matrices(plans)
    for plan in plans:
        click.echo(one_line(f"{plan.path}: valid, {count(len(plan.tests), 'test')}"))
