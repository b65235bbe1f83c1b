import sys
from pathlib import Path

import click

from planrunner.cli.options import PATH, PERCENT
from planrunner.core.text import printable
from planrunner.executor.folder import writing_to
from planrunner.fleet.gather import gather
from planrunner.reports.compare import compare, print_comparison, write_comparison

_PAGE = "compare.html"


@click.command("compare")
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option(
    "--tolerance", type=PERCENT, default="5%", show_default=True, help="How far a metric may move."
)
@click.option("--out", type=PATH, metavar="DIR", help=f"Where {_PAGE} goes. By default, NEW.")
def command(old: Path, new: Path, tolerance: float, out: Path | None) -> int:
    """Compare two runs, such as before and after a driver update.

    Each side is a run's folder, a fleet's, or a folder of such folders. Exits with status 1 if a
    pass became anything else or vanished, as on a lost node, or if a metric got worse.

    \b
    Example:
      planrunner compare before after --tolerance 3%
    """
    comparison = compare(gather([old], out), gather([new], out), tolerance)
    print_comparison(comparison, sys.stdout)
    page = (out or (new if new.is_dir() else new.parent)) / _PAGE
    with writing_to(page):
        write_comparison(comparison, page)
    click.echo(printable(f"Page: {page}"))
    return comparison.exit_code
