import sys
from pathlib import Path

import click

from planrunner.cli.option_types import PATH, PERCENT
from planrunner.core.text import printable
from planrunner.executor.folder import writing_to
from planrunner.fleet.gather import gather
from planrunner.reports.compare import compare, print_comparison, write_comparison
from planrunner.reports.write import COMPARISON_FILE


@click.command("compare")
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option(
    "--tolerance",
    metavar="PERCENT",
    default="5%",
    show_default=True,
    help="How far a metric may move before it counts as changed.",
)
@click.option(
    "--out", type=PATH, metavar="DIR", help=f"Where {COMPARISON_FILE} goes. By default, NEW."
)
def command(old: Path, new: Path, tolerance: str, out: Path | None) -> int:
    """Compare two runs, such as before and after a driver update.

    Each side is a run's folder, a fleet's, or a folder of such folders. Exits with status 1 if a
    pass became anything else or vanished, a metric got worse, the machine is no longer as
    expected, NEW is incomplete, or NEW fails a case that OLD left out. Exits with 3 if the machine
    is wrong on both sides, and with 5 if no case ran on both.

    \b
    Example:
      planrunner compare before after --tolerance 3%
    """
    page = _withdraw_page(new, out)
    # Read only now, so that a mistyped tolerance does not leave the earlier verdict either.
    fraction = PERCENT.convert(tolerance, None, click.get_current_context())
    comparison = compare(gather([old], out), gather([new], out), fraction)
    comparison.old.folder, comparison.new.folder = str(old.resolve()), str(new.resolve())
    print_comparison(comparison, sys.stdout)
    with writing_to(page):
        write_comparison(comparison, page)
    click.echo(printable(f"Page: {page}"))
    return comparison.exit_code


def _withdraw_page(new: Path, out: Path | None) -> Path:
    """Delete any earlier page, which could pass for this comparison's, and return its path."""
    with writing_to(out or new):
        is_journal = new.is_file() or (new.suffix == ".jsonl" and not new.is_dir())
        page = (out or (new.parent if is_journal else new)) / COMPARISON_FILE
        if page.exists():
            page.unlink()
    return page
