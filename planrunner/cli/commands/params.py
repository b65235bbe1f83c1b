from typing import Any

import click

from planrunner.cli import inputs
from planrunner.cli.options import plan_options
from planrunner.core.text import one_line, shorten

_WIDEST_VALUE = 100


@click.command("params")
@plan_options
def command(**given: Any) -> None:
    """Show each plan's params, with their values, types and descriptions. Runs nothing.

    \b
    Examples:
      planrunner params plans/numa.yaml
      planrunner params plans/acceptance.yaml --params plans/params/mi250x.yaml
    """
    for plan in inputs.plans_from(given):
        click.echo(one_line(f"{plan.path}:" if plan.params else f"{plan.path}: no params"))
        for param in plan.params:
            value = shorten(param.written.flow_text() or "null", _WIDEST_VALUE)
            kind = f"  ({param.type})" if param.type else ""
            click.echo(one_line(f"  {param.name} = {value}{kind}"))
            if param.description:
                click.echo(one_line(f"      {param.description}"))
