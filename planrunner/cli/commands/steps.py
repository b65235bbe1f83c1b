from pathlib import Path

import click

from planrunner.cli.options import plugin_option
from planrunner.core.errors import CommandError
from planrunner.core.text import printable
from planrunner.engine.step import STEPS
from planrunner.plan.checking.step_syntax import unknown_step
from planrunner.steps import reference
from planrunner.steps.plugins import load_steps


def _complete(_context: object, _parameter: object, start: str) -> list[str]:
    load_steps([])
    return [name for name in STEPS if name.startswith(start)]


@click.command("steps")
@click.argument("name", required=False, shell_complete=_complete)
@click.option("--markdown", is_flag=True, help="The whole reference, as a Markdown page.")
@plugin_option
def command(name: str | None, markdown: bool, plugins: tuple[Path, ...]) -> None:
    """List the steps, or describe one step or one family.

    \b
    Examples:
      planrunner steps
      planrunner steps numa.expect
      planrunner steps buffer
    """
    load_steps(plugins)
    if markdown:
        text = reference.markdown_page()
    elif name is None:
        text = reference.index()
    else:
        family = [step for each, step in STEPS.items() if f"{each}.".startswith(f"{name}.")]
        if not family:
            raise CommandError(unknown_step(name))
        text = "\n\n".join(map(reference.details, family))
    click.echo(printable(text))
