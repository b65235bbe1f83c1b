from pathlib import Path

import click

from planrunner.cli.option_types import PATH
from planrunner.cli.options import plugin_option
from planrunner.core.errors import CommandError
from planrunner.core.text import printable
from planrunner.engine.step import STEPS
from planrunner.plan.checking.step_syntax import unknown_step
from planrunner.steps import catalogue, reference
from planrunner.steps.plugins import load_steps


def _complete(_context: object, _parameter: object, start: str) -> list[str]:
    load_steps([])
    return [name for name in STEPS if name.startswith(start)]


@click.command("steps")
@click.argument("name", required=False, shell_complete=_complete)
@click.option("--markdown", is_flag=True, help="Print the whole reference as Markdown.")
@click.option(
    "--out", type=PATH, metavar="DIR", help="With --markdown, write a page for each family."
)
@plugin_option
def command(name: str | None, markdown: bool, out: Path | None, plugins: tuple[Path, ...]) -> None:
    """List the steps, or find them by name, by C name, by family or by a word.

    \b
    Examples:
      planrunner steps
      planrunner steps numa.expect
      planrunner steps hipMemcpy2D
      planrunner steps graphs
      planrunner steps pitch
    """
    load_steps(plugins)
    if out and not markdown:
        raise CommandError("--out needs --markdown")
    if out:
        for path, text in reference.markdown_pages().items():
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (out / path).write_text(text + "\n", encoding="utf-8")
    elif markdown:
        click.echo(printable(reference.markdown_page()))
    else:
        click.echo(printable(_find(name) if name else reference.index()))


def _find(name: str) -> str:
    if steps := catalogue.steps_named(name):
        return "\n\n".join(map(reference.details, steps))
    if family := catalogue.family_named(name):
        return reference.listing(family.title, family.steps)
    if steps := catalogue.steps_about(name):
        return reference.listing(f"Steps that mention {name}", steps)
    raise CommandError(unknown_step(name))
