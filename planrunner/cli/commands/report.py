import sys
from pathlib import Path

import click

from planrunner.cli.options import PATH
from planrunner.core.errors import ExitCode
from planrunner.executor.folder import locked, writing_to
from planrunner.executor.journal import read_run
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import write_reports


@click.command("report")
@click.argument("folders", type=PATH, metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--out", type=PATH, metavar="DIR", help="By default DIR itself, or merged/ for several."
)
def command(folders: tuple[Path, ...], out: Path | None) -> ExitCode:
    """Write the reports again from journals, merging shards and hosts.

    The exit status is that of all the results together. An incomplete run gives 1.

    \b
    Examples:
      planrunner report results
      planrunner report shard-* --out merged
    """
    runs = [read_run(folder) for folder in folders]
    home = folders[0] if folders[0].is_dir() else folders[0].parent
    out = out or (home if len(folders) == 1 else Path("merged"))
    with locked(out), writing_to(out):
        summary = write_reports(runs, out)
    print_summary(summary, out, sys.stdout)
    return summary.exit_code
