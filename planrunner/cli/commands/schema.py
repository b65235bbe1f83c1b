import json
from pathlib import Path

import click

from planrunner.cli.options import plugin_option
from planrunner.plan.schema import plan_schema
from planrunner.steps.plugins import load_steps

_LEVELS_ON_THEIR_OWN_LINES = 5


@click.command("schema")
@plugin_option
def command(plugins: tuple[Path, ...]) -> None:
    """Print the JSON Schema of plans, for an editor's completion and help.

    \b
    Example:
      planrunner schema --plugin site_steps.py > schemas/plan.schema.json
    """
    load_steps(plugins)
    click.echo(_outline(plan_schema(), _LEVELS_ON_THEIR_OWN_LINES))


def _outline(value: object, levels: int, indent: str = "") -> str:
    """JSON with a line for each step. Indenting every level would take forty thousand lines."""
    if not (levels and value and isinstance(value, dict)):
        return json.dumps(value)
    inner = indent + " "
    lines = (f"{inner}{json.dumps(k)}: {_outline(v, levels - 1, inner)}" for k, v in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
