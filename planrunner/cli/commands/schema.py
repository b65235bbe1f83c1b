import json
from pathlib import Path

import click

from planrunner.cli.options import plugin_option
from planrunner.plan.schema import plan_schema
from planrunner.steps.plugins import load_steps


@click.command("schema")
@plugin_option
def command(plugins: tuple[Path, ...]) -> None:
    """Print the JSON Schema of plans, for an editor's completion and help.

    \b
    Example:
      planrunner schema --plugin site_steps.py > schemas/plan.schema.json
    """
    load_steps(plugins)
    click.echo(json.dumps(plan_schema(), indent=1))
