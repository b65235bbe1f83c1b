from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.options import plan_options
from planrunner.core.errors import InvalidInput
from planrunner.core.text import count, one_line
from planrunner.plan.cases.suite import check_without_machine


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
    problems = [problem for plan in plans for problem in check_without_machine(plan)]
    if not all(problem.is_warning for problem in problems):
        raise InvalidInput(problems)
    inputs.print_problems(problems)
    for plan in plans:
        click.echo(one_line(f"{plan.path}: valid, {count(len(plan.tests), 'test')}"))
