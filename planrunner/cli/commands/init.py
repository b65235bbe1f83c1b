from pathlib import Path

import click

from planrunner.cli.option_types import PATH
from planrunner.core import shipped
from planrunner.core.errors import CommandError
from planrunner.core.text import printable

_STARTER = Path(__file__).with_name("starter.yaml")


@click.command("init")
@click.argument("folder", type=PATH, metavar="[DIR]", default=".")
@click.option("--examples", is_flag=True, help="Write the shipped plans instead.")
def command(folder: Path, examples: bool) -> None:
    """Write a starter plan that passes anywhere, and the schema for your editor.

    \b
    Examples:
      planrunner init my-tests
      planrunner init --examples
    """
    sources = {Path("plans", _STARTER.name): _STARTER}
    if examples:
        found = sorted(path for path in shipped.PLANS.rglob("*") if path.is_file())
        sources = {Path("plans", path.relative_to(shipped.PLANS)): path for path in found}
    sources[Path("schemas", shipped.SCHEMA.name)] = shipped.SCHEMA
    for name, source in sources.items():
        click.echo(printable(_place(source.read_bytes(), folder / name)))
    first = folder / "plans" / ("numa.yaml" if examples else _STARTER.name)
    click.echo(printable(f"\nNext: planrunner run {first}"))


def _place(contents: bytes, path: Path) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            return f"kept  {path}" + ("" if path.read_bytes() == contents else ", which differs")
        path.write_bytes(contents)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}; name another folder") from None
    return f"wrote {path}"
