import sys
from pathlib import Path

import click

from planrunner.cli.options import PATH
from planrunner.core.errors import ExitCode
from planrunner.executor.folder import locked, writing_to
from planrunner.fleet.gather import gather
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import withdraw_reports, write_reports


@click.command("report")
@click.argument("folders", type=PATH, metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--out", type=PATH, metavar="DIR", help="By default DIR itself, or merged/ for several."
)
@click.option("--some-shards", is_flag=True, help="Do not count an absent shard as an error.")
def command(folders: tuple[Path, ...], out: Path | None, some_shards: bool) -> ExitCode:
    """Write the reports again from journals, merging shards and hosts.

    DIR is a run's folder, a fleet's, or a folder of such folders. The exit status is that of all
    the results together. An incomplete run, a missing shard or a folder with no journal gives 1.

    \b
    Examples:
      planrunner report results
      planrunner report shard-* --out merged
    """
    if out is None and len(folders) > 1:
        out = Path("merged")
    if out and out.is_dir():
        with locked(out), writing_to(out):
            withdraw_reports(out)
    results = gather(folders, out)
    out = out or (folders[0] if folders[0].is_dir() else folders[0].parent)
    with locked(out), writing_to(out):
        summary = write_reports(results, out, all_shards=not some_shards)
    print_summary(summary, out, sys.stdout)
    return summary.exit_code
