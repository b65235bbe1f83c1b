import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from planrunner.cli.baseline_input import baseline_from, waivers_from
from planrunner.cli.option_types import PATH
from planrunner.cli.options import baseline_options, fail_outliers_option
from planrunner.core.errors import CommandError, ExitCode, InvalidInput, RunnerStopped
from planrunner.core.records import Result, Run
from planrunner.core.text import count, one_line
from planrunner.core.units import Percent
from planrunner.executor.folder import locked, writing_to
from planrunner.executor.journal import read_run
from planrunner.fleet.gather import gather
from planrunner.reports.baseline import judged_against
from planrunner.reports.files import replacing
from planrunner.reports.outliers import with_outliers_failed
from planrunner.reports.terminal import print_summary
from planrunner.reports.write import COMPARISON_FILE, withdraw_reports, write_reports


@click.command("report")
@click.argument("folders", type=PATH, metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Where the reports go. By default DIR itself, or merged/ for several.",
)
@click.option("--some-shards", is_flag=True, help="Do not count an absent shard as an error.")
@click.option(
    "--draft-expectations",
    "draft",
    type=PATH,
    metavar="FILE",
    help="Also write the failures to this new file, as entries for `run --expectations`.",
)
@click.option("--metrics", "all_metrics", is_flag=True, help="Print all the tables of metrics.")
@baseline_options
@fail_outliers_option
def command(
    folders: tuple[Path, ...], out: Path | None, some_shards: bool, draft: Path | None, **given: Any
) -> ExitCode:
    """Write the reports again from journals, merging shards and hosts.

    DIR is a run's folder, a fleet's, or a folder of such folders. The exit status is that of all
    the results together. An incomplete run, a missing shard or a folder with no journal gives 1.

    \b
    Examples:
      planrunner report results
      planrunner report shard-* --out merged
      planrunner report gathered --baseline good --fail-outliers
      planrunner report results --draft-expectations known.yaml
    """
    if draft and draft.exists():
        raise CommandError(f"{draft} exists, and a draft never replaces a file; name a new one")
    if out is None and len(folders) > 1:
        out = Path("merged")
    try:
        results = _judged(gather(folders, out), given)
    except CommandError:
        if (stale := out or folders[0]).is_dir():
            with locked(stale), writing_to(stale):
                withdraw_reports(stale)
                (stale / COMPARISON_FILE).unlink(missing_ok=True)
        raise
    out = out or (folders[0] if folders[0].is_dir() else folders[0].parent)
    _refuse_to_cover(out, results)
    with locked(out), writing_to(out):
        if not _is_comparison_current(out, folders):
            (out / COMPARISON_FILE).unlink(missing_ok=True)
        summary = write_reports(results, out, all_shards=not some_shards)
    print_summary(summary, out, sys.stdout, given["all_metrics"])
    if draft:
        _write_draft(results, draft)
    return summary.exit_code


def _judged(results: list[Result], given: Mapping[str, Any]) -> list[Result]:
    if baseline := baseline_from(given):
        results = [_rerun_with_baseline(run, given) for run in judged_against(baseline, results)]
    return with_outliers_failed(results, waivers_from(given)) if given["fail_outliers"] else results


def _rerun_with_baseline(run: Result, given: Mapping[str, Any]) -> Result:
    """Add the baseline to a run's `rerun` command, which would otherwise pass a slow GPU."""
    if not (isinstance(run, Run) and run.header.rerun):
        return run
    flags = ["--baseline", str(given["baseline"].absolute())]
    if given["tolerance"] is not None:
        flags += ["--tolerance", str(Percent(given["tolerance"]))]
    for path in given["waivers"]:
        flags += ["--waivers", str(path.absolute())]
    return replace(run, header=replace(run.header, rerun=[*run.header.rerun, *flags]))


def _write_draft(results: Sequence[Result], path: Path) -> None:
    from planrunner.reports.draft import draft_expectations

    draft = draft_expectations(results)
    try:
        with replacing(path) as file:
            file.write(draft.text.encode())
    except OSError as error:
        raise RunnerStopped(f"cannot write {path}: {error.strerror}; name another file") from None
    rest = f"; its comments name {count(draft.left_out, 'bad case')} with none"
    entries = count(draft.entries, "entry", "entries")
    click.echo(one_line(f"Drafted {entries} in {path}{rest if draft.left_out else ''}"))


def _refuse_to_cover(out: Path, results: Sequence[Result]) -> None:
    """Refuse to write older results' reports into a folder that holds a newer run."""
    headers = [result.header for result in results if isinstance(result, Run)]
    with suppress(InvalidInput):
        own = read_run(out).header
        if all(own.run_id != each.run_id and own.started >= each.started for each in headers):
            raise CommandError(
                f"{out} holds a newer run ({own.run_id}), which these reports would not be "
                "about; choose another --out"
            )


def _is_comparison_current(out: Path, folders: Sequence[Path]) -> bool:
    """Whether compare.html is newer than the journals here, and these are the only results."""
    with suppress(OSError):
        made = (out / COMPARISON_FILE).stat().st_mtime_ns
        return all(folder.samefile(out) for folder in folders) and all(
            journal.stat().st_ctime_ns < made for journal in out.rglob("*.jsonl")
        )
    return False
