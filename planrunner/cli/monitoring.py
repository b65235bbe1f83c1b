"""`--prometheus`, for `run` and `fleet`."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from planrunner.core.errors import CommandError, ExitCode
from planrunner.core.text import printable

if TYPE_CHECKING:
    from planrunner.reports.analysis.summary import Summary


def exporting(path: Path | None, command: Callable[[], tuple[ExitCode, Summary]]) -> ExitCode:
    """Run the command, and write `--prometheus` however it ends, so that no old pass stays up."""
    if path is None:
        return command()[0]
    exit_code, summary = ExitCode.RUNNER_STOPPED, None
    try:
        exit_code, summary = command()
    except CommandError as error:
        exit_code = error.exit_code
        raise
    finally:
        is_written = _export(path, exit_code, summary)
    # A bad machine must still be drained when the monitoring is broken.
    return exit_code if is_written or exit_code else ExitCode.RUNNER_STOPPED


def _export(path: Path, exit_code: ExitCode, summary: Summary | None) -> bool:
    from planrunner.reports.prometheus import write_prometheus

    try:
        write_prometheus(path, exit_code, time.time(), summary)
    except OSError as error:
        problem = f"cannot write {path}: {error.strerror}; choose another --prometheus"
        click.echo(printable(f"planrunner: {problem}"), err=True)
        return False
    return True
